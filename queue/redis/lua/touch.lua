-- Extends the lease ARGV[1] by ARGV[2] seconds, and returns whether it was still there.
local t = tube_at(1)
if not call('ZSCORE', t.leases, ARGV[1]) then return {0} end
even_if_full(t)
call('ZADD', t.leases, now + ARGV[2], ARGV[1])
return {1}
