-- Puts jobs in one tube. KEYS: the tube, a receipt. ARGV, for each job: body, delay, whether it is buried, reason,
-- stderr. Reply: why a job was refused, or nothing; then the ids of the jobs before it.
local t = tube_at(1)
return once(KEYS[9], function()
  local reply = {''}
  for at = 1, #ARGV, 5 do
    local id, refusal = add(t, ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2] == '1' and ARGV[at + 3], ARGV[at + 4])
    if not id then
      reply[1] = refusal
      break
    end
    reply[#reply + 1] = id
  end
  return reply
end)
