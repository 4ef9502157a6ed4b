-- Makes a tube's due jobs ready. Of the expired leases it ends only those whose marks are in ARGV.
--
-- Reply: whether a job is ready; the milliseconds until the next is due, at most an hour; how many leases it ended;
-- the marks of the other expired leases.
local t = tube_at(1)
local doomed, reply = {}, {0, 3600 * 1000, 0}
for _, mark in ipairs(ARGV) do doomed[mark] = true end

promote(t)
for _, lease in ipairs(due_members(t.leases, 5000)) do
  if doomed[lease:sub(-MARK)] then
    even_if_full(t)
    settle(t, lease, 'retry', 0, 'the lease expired: the host that ran the job died or lost the queue', '')
    call('ZREM', t.leases, lease)
    reply[3] = reply[3] + 1
  else
    reply[#reply + 1] = lease:sub(-MARK)
  end
end

for key, from in pairs({[t.delayed] = '-inf', [t.waiting] = '(' .. score(now)}) do
  local due = tonumber(call('ZRANGEBYSCORE', key, from, now + 3600, 'WITHSCORES', 'LIMIT', 0, 1)[2])
  if due then reply[2] = math.min(reply[2], math.ceil(math.max(due - now, 0) * 1000)) end
end
if stocked(t) then reply[1] = 1 else tidy(t) end
return reply
