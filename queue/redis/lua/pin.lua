-- Pins notes in the hash KEYS[1]. ARGV, for each note: key, serial, age and life in milliseconds, body.
-- Reply: the same for each note that then stands. A field holds the serial, birth and life, and then the body.
local hash, millis = KEYS[1], math.floor(now * 1000)

local function read(field)
  local serial, birth, life, body = (field or ''):match('^(%S+) (%S+) (%S+) (.*)$')
  if body and millis - birth < tonumber(life) then return tonumber(serial), millis - birth, tonumber(life), body end
end

if #ARGV > 0 then even_if_full({jobs = hash}) end
for at = 1, #ARGV, 5 do
  local serial = read(call('HGET', hash, ARGV[at]))
  if not serial or serial < tonumber(ARGV[at + 1]) then
    local head = string.format('%s %.0f %s ', ARGV[at + 1], millis - ARGV[at + 2], ARGV[at + 3])
    call('HSET', hash, ARGV[at], head .. ARGV[at + 4])
  end
end

local fields, reply, longest = call('HGETALL', hash), {}, 0
for at = 1, #fields, 2 do
  local serial, age, life, body = read(fields[at + 1])
  if serial then
    reply[#reply + 1] = {fields[at], serial, math.max(age, 0), life, body}
    longest = math.max(longest, life - age)
  else
    call('HDEL', hash, fields[at])
  end
end
if #ARGV > 0 then call('EXPIRE', hash, math.ceil(longest / 1000) + 1) end
return reply
