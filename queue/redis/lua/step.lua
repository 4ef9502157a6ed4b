-- Settles a consumer's job, takes its next one, or both.
--
-- KEYS: the consumer's receipt; the tube to settle in; the tube to take from, if it is another; the lists of tubes that
-- go before that one.
-- Reply: whether the lease was ours; what the take found; a detail of that; then lease, id, body, attempt, age and
-- wait in milliseconds, if it found a job. The wait is 0 where it is not known.
local receipt, serial, action, mark = KEYS[1], tonumber(ARGV[1]), ARGV[2], ARGV[3]
local expiry, source_at = score(now + ARGV[4]), tonumber(ARGV[5])
local EMPTY, STOCKED, OVERTAKEN, FAILED = 0, 1, 2, 3

local function reply(ours, t, lease, id, body, attempt, birth, ready_at)
  return {
    ours, stocked(t) and STOCKED or EMPTY, '', lease, id, body, attempt, lease and (now - birth) * 1000,
    ready_at and math.max((now - ready_at) * 1000, 1) or 0,
  }
end

local function take_next(ours, t)
  for at = source_at + 8, #KEYS do
    if call('EXISTS', KEYS[at]) == 1 then return {ours, OVERTAKEN, tostring(at - source_at - 8)} end
  end
  local lease, id, body, attempt, birth, ready_at = take(t, mark, expiry)
  if not lease and promote(t) then lease, id, body, attempt, birth, ready_at = take(t, mark, expiry) end
  return reply(ours, t, lease, id, body, attempt, birth, ready_at)
end

-- The receipt holds the serial number of the last request, negated if its lease was lost.
local last = tonumber(call('GETDEL', receipt)) or 0
if math.abs(last) >= serial then
  call('SET', receipt, last, 'EX', 600)
  local ours = last > 0 and 1 or 0
  if math.abs(last) == serial and source_at > 0 then
    -- This request has run, and its reply was lost. The job that it took is the one with its mark.
    local t = tube_at(source_at)
    for _, lease in ipairs(call('ZRANGE', t.leases, 0, -1)) do
      if lease:sub(-MARK) == mark then
        call('ZADD', t.leases, expiry, lease)
        return reply(ours, t, lease, retaken(t, lease))
      end
    end
  end
  return {ours, STOCKED, ''}
end

if action ~= '' then
  local t, lease = tube_at(2), ARGV[6]
  if action == 'delete' then
    if call('ZREM', t.leases, lease) == 0 then serial = -serial end
  elseif not call('ZSCORE', t.leases, lease) then
    serial = -serial
  end
  if serial > 0 then
    settle(t, lease, action, tonumber(ARGV[7]), ARGV[8], ARGV[9])
    if action ~= 'delete' then
      call('ZREM', t.leases, lease)
    elseif call('INCR', t.deleted) % 1024 == 1 then
      call('EXPIRE', t.deleted, 7 * 86400)
    end
  end
end
call('SET', receipt, serial < 0 and serial or ARGV[1], 'EX', '600')
if serial < 0 then return {0, STOCKED, ''} end
if source_at == 0 then return {1, STOCKED, ''} end

-- The settling stands even if the other tube is broken.
local ok, result = pcall(take_next, 1, tube_at(source_at))
if ok then return result end
return {1, FAILED, type(result) == 'table' and result.err or tostring(result)}
