-- Each script is this file, one layout and one operation. Times are Unix seconds on the server's clock, so the clocks
-- of the hosts do not matter.
local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

-- Redis prints each Lua number in a command with 17 digits, which costs as much as the command does. So the scripts
-- that run for each job pass text. They also make few copies of a body, since Lua hashes each byte of a new string.
local function score(time)
  return string.format('%d.%06d', time, time % 1 * 1e6)
end

-- tube_at names the keys of the tube that starts at KEYS[at]. keys.go describes them.
local function tube_at(at)
  return {
    ready = KEYS[at], delayed = KEYS[at + 1], leases = KEYS[at + 2], buried = KEYS[at + 3], jobs = KEYS[at + 4],
    deleted = KEYS[at + 5], waiting = KEYS[at + 6], index = KEYS[at + 7],
  }
end

local function due_members(key, limit)
  return call('ZRANGEBYSCORE', key, '-inf', score(now), 'LIMIT', '0', limit)
end

local function store(t, id, body, attempts)
  call('HSET', t.jobs, id, attempts, id .. ':body', body)
end

local function blame(t, id, reason, stderr)
  call('HSET', t.jobs, id .. ':reason', reason, id .. ':stderr', stderr)
end

local function erase(t, id)
  call('HDEL', t.jobs, id, id .. ':body', id .. ':reason', id .. ':stderr')
end

-- A full server refuses a script whose first write takes memory, and lets one that began otherwise finish. So a script
-- that helps to drain the queue begins with a removal, even if that removes nothing.
local function even_if_full(t)
  call('HDEL', t.jobs, '')
end

-- once runs act, unless the receipt shows that this request has run and only its reply was lost.
local function once(receipt, act)
  local kept = call('GET', receipt)
  if kept then return cmsgpack.unpack(kept) end
  local result = act()
  call('DEL', receipt)
  call('SET', receipt, cmsgpack.pack(result), 'EX', 30)
  return result
end
