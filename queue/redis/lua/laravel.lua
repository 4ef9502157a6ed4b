-- Laravel's layout. A payload counts its own attempts and moves between Laravel's keys; only a buried one is stored
-- under an id. A lease is the payload with the holder's mark at its end. The mark is white space, which JSON ignores,
-- and it keeps equal payloads apart in a sorted set. t.index is Laravel's list of one token for each ready job.
local MARK = 34
local HEAD = '0' -- producers push on the right
local NOT_A_PAYLOAD = 'the body is not a Laravel payload, which is a JSON object with a number of "attempts"'

local function unmarked(entry)
  if entry:byte(-1) == 13 and #entry > MARK and entry:find('^\r%s+$', -MARK) then return entry:sub(1, -MARK - 1) end
  return entry
end

-- parse returns the decoded payload, and where the digits of its attempts start and end. We never encode it again:
-- cjson would turn [] into {} and round large integers.
local function parse(body)
  local ok, job = pcall(cjson.decode, body)
  if not ok or type(job) ~= 'table' or type(job.attempts) ~= 'number' then return end
  local _, from = body:find('"attempts"', 1, true)
  if not from then return end
  if body:find('"attempts"', from, true) then
    -- The job's data has such a key too. With its position in place of each number, the decoder says which is ours.
    ok, from = pcall(cjson.decode, (body:gsub('("attempts"%s*:%s*)()%d+', '%1%2')))
    from = ok and from.attempts
  else
    from = body:match('^%s*:%s*()', from + 1)
  end
  local digits = from and body:match('^%d+', from)
  if digits and #digits < 10 and tonumber(digits) == job.attempts then return job, from, from + #digits end
end

local function with_attempts(body, from, to, attempts, mark)
  return body:sub(1, from - 1) .. string.format('%d', attempts) .. body:sub(to) .. (mark or '')
end

local function id_of(job, body, from, to)
  local id = job and (job.uuid or job.id)
  if type(id) == 'string' and #id <= 64 and id:find('^[%w_-]+$') then return id end
  return redis.sha1hex(job and with_attempts(body, from, to, 0) or body):sub(1, 16)
end

local function born()
  return now
end

local function describe(_, entry)
  local body = unmarked(entry)
  local job, from, to = parse(body)
  return id_of(job, body, from, to), body, job and job.attempts or 0, job and tonumber(job.createdAt) or now
end

local held = describe

-- A script that fails is not undone. A token too many or too few harms nobody, so the tokens change first.
local function push(t, body, command)
  call('RPUSH', t.index, 1)
  call(command or 'RPUSH', t.ready, body)
end

local issued = 0

local function postpone(t, body, delay)
  issued = issued + 1
  local due, entry = now + delay + issued / 1e6, body
  while call('ZADD', t.delayed, 'NX', due, entry) == 0 do
    local noise = redis.sha1hex(entry .. clock[2] .. issued):sub(1, MARK - 2)
    entry = body .. '\r' .. noise:gsub('[0-7]', ' '):gsub('%x', '\t') .. '\r'
  end
end

local function bury(t, entry, reason, stderr)
  local name, body, attempts = describe(t, entry)
  local id = name
  issued = issued + 1
  while call('ZADD', t.buried, 'NX', now + issued / 1e6, id) == 0 do
    id = name .. '.' .. redis.sha1hex(id .. clock[2] .. issued):sub(1, 8)
  end
  store(t, id, body, attempts)
  blame(t, id, reason, stderr)
  return id
end

local function add(t, body, delay, reason, stderr)
  if reason then return bury(t, body, reason, stderr) end
  local job, from, to = parse(body)
  if not job then return nil, NOT_A_PAYLOAD end
  if delay > 0 then postpone(t, body, delay) else push(t, body) end
  return id_of(job, body, from, to)
end

local function take(t, mark, expiry)
  for _ = 1, 100 do
    -- A script that fails is not undone, so the payload leaves the list last.
    local entry = call('LINDEX', t.ready, HEAD)
    if not entry then return end
    call('LPOP', t.index)
    local body, lease = unmarked(entry), nil
    local job, from, to = parse(body)
    if job then
      lease = with_attempts(body, from, to, job.attempts + 1, mark)
      call('ZADD', t.leases, expiry, lease)
    else
      bury(t, entry, NOT_A_PAYLOAD, '')
    end
    call('LTRIM', t.ready, '1', '-1')
    if job then
      local birth = tonumber(job.createdAt)
      local ready_at = birth and job.attempts == 0 and birth + (tonumber(job.delay) or 0)
      return lease, id_of(job, body, from, to), body, job.attempts + 1, birth or now, ready_at
    end
  end
end

local function stocked(t)
  return call('LLEN', t.ready) > 0
end

local function settle(t, lease, action, delay, reason, stderr)
  if action == 'delete' then return end
  if action == 'bury' then return bury(t, lease, reason, stderr) end
  local body = unmarked(lease)
  if action ~= 'retry' then
    local job, from, to = parse(body)
    body = with_attempts(body, from, to, job.attempts - 1)
  end
  if action == 'return' then
    push(t, body, 'LPUSH')
  elseif delay > 0 then
    postpone(t, body, delay)
  else
    push(t, body)
  end
end

local function tidy() end

local function may_be_bare()
  return true
end

-- sieve returns a quick test that each entry with one of the names passes, or nil if a name may be a digest, which the
-- entry does not hold.
local function sieve(names)
  for _, name in ipairs(names) do
    if #name == 16 then return end
  end
  return function(entry)
    for _, name in ipairs(names) do
      if entry:find(name, 1, true) then return true end
    end
  end
end

local function unlist(t, _, entry)
  if call('LREM', t.ready, 1, entry) == 0 then return false end
  call('LPOP', t.index)
  return true
end

-- renew returns a payload with all its attempts ahead of it, or nil for a body that a stock worker would lose.
local function renew(entry)
  local body = unmarked(entry)
  local job, from, to = parse(body)
  return job and with_attempts(body, from, to, 0)
end

local function revive(t, id)
  local body = renew(call('HGET', t.jobs, id .. ':body'))
  if not body then return false end
  push(t, body)
  erase(t, id)
  return true
end

-- retaken returns what take returned along with a lease.
local function retaken(t, lease)
  local id, body, attempt, birth = describe(t, lease)
  local _, from, to = parse(body)
  return id, with_attempts(body, from, to, attempt - 1), attempt, birth
end
