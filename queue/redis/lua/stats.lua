-- Reply: ready, delayed, reserved, buried, deleted, and the longest known wait in milliseconds. A job that is due counts
-- as ready even if nobody has moved it yet, or a pool that scales from zero would never start.
local t = tube_at(1)
local ready, since = call('LLEN', t.ready), now
if ready > 0 then since = select(4, describe(t, call('LINDEX', t.ready, HEAD), 0, {})) end

local function not_due(key)
  local due = call('ZCOUNT', key, '-inf', now)
  if due > 0 then
    ready = ready + due
    -- A producer may score a job 0 to mean "now".
    local first = call('ZRANGEBYSCORE', key, 1e9, now, 'WITHSCORES', 'LIMIT', 0, 1)[2]
    since = math.min(since, tonumber(first) or now)
  end
  return call('ZCARD', key) - due
end

local delayed, reserved = not_due(t.delayed) + not_due(t.waiting), not_due(t.leases)
return {
  ready, delayed, reserved, call('ZCARD', t.buried), tonumber(call('GET', t.deleted)) or 0,
  math.ceil(math.max(now - since, 0) * 1000),
}
