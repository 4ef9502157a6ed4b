-- record is a job as the scripts report it: the bare entry if that is not the body, id, body, attempts, age and delay
-- in milliseconds, reason, stderr.
local function record(t, entry, due, id, body, attempts, birth)
  local failure = call('HMGET', t.jobs, id .. ':reason', id .. ':stderr')
  local delay = math.min(math.max(due - now, 0), 1e9)
  return {
    entry ~= body and entry or '', id, body, attempts, math.ceil(math.max(now - birth, 0) * 1000),
    math.ceil(delay * 1000), failure[1] or '', failure[2] or '',
  }
end

local function stored(t, id, due)
  local job = call('HMGET', t.jobs, id, id .. ':body')
  return record(t, '', due, id, job[2] or '', tonumber(job[1]) or 0, born(id))
end

-- state_of returns the state of a job that is stored under its id, and when it is due.
local function state_of(t, id)
  if call('HEXISTS', t.jobs, id .. ':body') == 0 then return end
  if call('ZSCORE', t.buried, id) then return 'buried', now end
  local due = tonumber(call('ZSCORE', t.waiting, id))
  if not due then return 'reserved', now end
  return due > now and 'delayed' or 'ready', due
end
