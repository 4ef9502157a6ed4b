-- Settles a consumer's job, takes its next one, or both.
--
-- KEYS: the consumer's receipt; the tube to settle in; the tube to take from, if it is another; the lists of tubes that
-- go before that one.
-- Reply: whether the lease was ours; what the take found; a detail of that; then lease, id, body, attempt, age and
-- wait in milliseconds, if it found a job. The wait is 0 where it is not known.
local receipt, serial, action, mark = KEYS[1], tonumber(ARGV[1]), ARGV[2], ARGV[3]
local expiry, source_at = score(now + ARGV[4]), tonumber(ARGV[5])
local EMPTY, STOCKED, OVERTAKEN, FAILED = 0, 1, 2, 3

local function reply(t, lease, id, body, attempt, birth, ready_at)
  return {
    1, stocked(t) and STOCKED or EMPTY, '', lease, id, body, attempt, lease and (now - birth) * 1000,
    ready_at and math.max((now - ready_at) * 1000, 1) or 0,
  }
end

local function take_next(t)
  for at = source_at + 8, #KEYS do
    if call('EXISTS', KEYS[at]) == 1 then return {1, OVERTAKEN, tostring(at - source_at - 8)} end
  end
  local lease, id, body, attempt, birth, ready_at = take(t, mark, expiry)
  if not lease and promote(t) then lease, id, body, attempt, birth, ready_at = take(t, mark, expiry) end
  return reply(t, lease, id, body, attempt, birth, ready_at)
end

-- recover answers with the job that this request took when it first ran, which is the one with its mark.
local function recover(t)
  for _, lease in ipairs(t and call('ZRANGE', t.leases, 0, -1) or {}) do
    if lease:sub(-MARK) == mark then
      call('ZADD', t.leases, expiry, lease)
      return reply(t, lease, retaken(t, lease))
    end
  end
end

-- A request is sent again when its reply is lost. The receipt holds the serial number of the last one that has run,
-- negated if its lease was lost. The usual request, which ends one lease and begins another, needs none: the leases tell.
local function leave_receipt(number)
  call('SET', receipt, number, 'EX', '600')
end

local t, lease = tube_at(2), ARGV[6]
local source = source_at == 2 and t or source_at > 0 and tube_at(source_at)
local deleted = action == 'delete' and call('ZREM', t.leases, lease) == 1
if not deleted then
  local last = tonumber(call('GETDEL', receipt)) or 0
  local has_run = math.abs(last) >= serial
  local lease_is_gone = action == 'delete' or action ~= '' and not call('ZSCORE', t.leases, lease)
  if has_run or lease_is_gone then
    local ok, recovered = pcall(recover, source)
    recovered = ok and recovered
    if not has_run then last = recovered and serial or -serial end
    leave_receipt(last)
    return recovered or {last > 0 and 1 or 0, STOCKED, ''}
  end
end

if action ~= '' then settle(t, lease, action, tonumber(ARGV[7]), ARGV[8], ARGV[9]) end
if deleted then
  if call('INCR', t.deleted) % 1024 == 1 then call('EXPIRE', t.deleted, 7 * 86400) end
elseif action ~= '' then
  call('ZREM', t.leases, lease)
end

local ok, result = true, {1, STOCKED, ''}
if source then ok, result = pcall(take_next, source) end
-- The settling stands even if the other tube is broken.
if not ok then result = {1, FAILED, type(result) == 'table' and result.err or tostring(result)} end
if not (deleted and result[4]) then leave_receipt(ARGV[1]) end
return result
