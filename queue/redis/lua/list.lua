-- The list layout. A body stays bare in the producers' list until it is first taken, and from then on is stored under
-- an id: the digest of the body, and the microsecond at which we first saw it. A put leaves the id in t.index, to be
-- claimed by the next body with that digest. A lease is the id and the holder's mark.
local MARK = 17
local HEAD = '-1' -- producers push on the left

local function digest(body)
  return redis.sha1hex(body):sub(1, 16)
end

local issued = 0
local function new_id(sum)
  issued = issued + 1
  return string.format('%s-%013x', sum, clock[1] * 1e6 + clock[2] + issued)
end

local function born(id)
  local micros = #id == 30 and tonumber('0x' .. id:sub(18))
  return micros and micros / 1e6 or now
end

local function indexed(t, sum, after)
  return call('ZRANGEBYLEX', t.index, '(' .. (after or sum), '(' .. sum .. '.', 'LIMIT', '0', '2')
end

local function push(t, body)
  call('LPUSH', t.ready, body)
end

local function add(t, body, delay, reason, stderr)
  local id = new_id(digest(body))
  if reason then
    store(t, id, body, 0)
    blame(t, id, reason, stderr)
    call('ZADD', t.buried, now + issued / 1e6, id)
  elseif delay > 0 then
    store(t, id, body, 0)
    call('ZADD', t.waiting, now + delay + issued / 1e6, id)
  else
    push(t, body)
    call('ZADD', t.index, 0, id)
  end
  return id
end

local function held(t, lease)
  local id = lease:sub(1, -MARK - 1)
  local job = call('HMGET', t.jobs, id, id .. ':body')
  return id, job[2] or '', tonumber(job[1]) or 0, born(id)
end

local function take(t, mark, expiry)
  -- A job that has run before is older than any in the list.
  local id, due = unpack(call('ZRANGEBYSCORE', t.waiting, '-inf', score(now), 'WITHSCORES', 'LIMIT', '0', '1'))
  if id then
    call('LLEN', t.ready) -- if the list is broken, fail before an attempt is spent
    call('HINCRBY', t.jobs, id, 1)
    call('ZADD', t.leases, expiry, id .. mark)
    call('ZREM', t.waiting, id)
    local _, body, attempt, birth = held(t, id .. mark)
    return id .. mark, id, body, attempt, birth, tonumber(due)
  end
  -- A script that fails is not undone, so the body leaves the list last.
  local body = call('LINDEX', t.ready, HEAD)
  if not body then return end
  local sum = digest(body)
  id = indexed(t, sum)[1]
  local put_at = id and born(id)
  if id then call('ZREM', t.index, id) else id = new_id(sum) end
  store(t, id, body, '1')
  call('ZADD', t.leases, expiry, id .. mark)
  call('LTRIM', t.ready, '0', '-2')
  return id .. mark, id, body, 1, put_at or born(id), put_at
end

local function stocked(t)
  return call('LLEN', t.ready) > 0 or due_members(t.waiting, '1')[1] ~= nil
end

local function settle(t, lease, action, delay, reason, stderr)
  local id = lease:sub(1, -MARK - 1)
  if action == 'delete' then return erase(t, id) end
  if action == 'defer' or action == 'return' then
    call('HINCRBY', t.jobs, id, -1)
  else
    blame(t, id, reason, stderr)
  end
  call('ZADD', action == 'bury' and t.buried or t.waiting, now + delay, id)
end

-- tidy drops the ids of bodies that some other program took from the list.
local function tidy(t)
  if call('EXISTS', t.index) == 1 and call('LLEN', t.ready) == 0 then call('UNLINK', t.index) end
end

-- describe returns the id, body, attempts and birth of a bare entry. The position is nil in the delay set. Equal bodies
-- get the ids of their puts in turn, and last remembers how far that has come.
local function describe(t, entry, position, last)
  local sum = digest(entry)
  if not position then return sum .. '-d', entry, 0, now end
  local ids = indexed(t, sum, last[sum])
  local id = ids[1] or sum .. '-' .. position
  if ids[2] or ids[1] and last[sum] then last[sum] = id end
  return id, entry, 0, born(id)
end

-- may_be_bare reports whether an id that is not stored can still be in the list or the delay set.
local function may_be_bare(t, id)
  return #id < 30 or call('ZSCORE', t.index, id) ~= false
end

-- sieve returns a quick test that each bare entry with one of the names passes.
local function sieve(names)
  local sums = {}
  for _, name in ipairs(names) do sums[name:sub(1, 16)] = true end
  return function(entry) return sums[digest(entry)] end
end

local function unlist(t, id, entry)
  if not may_be_bare(t, id) or call('LREM', t.ready, HEAD, entry) == 0 then return false end
  call('ZREM', t.index, id)
  return true
end

local function renew(entry)
  return entry
end

local function revive(t, id)
  call('HSET', t.jobs, id, 0)
  issued = issued + 1
  call('ZADD', t.waiting, now - 0.001 + issued / 1e6, id)
  return true
end

local retaken = held
