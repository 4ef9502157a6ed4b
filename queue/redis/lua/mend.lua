-- Kicks or removes jobs of one tube. KEYS: the tube, a receipt. ARGV: "kick" or "remove"; then for each job its id, the
-- name of the key in which a search found it, if any, and its entry there.
-- Reply, for each job: 1 if it is done, 0 if it was passed over, -1 if it needs a search.
local t, kick = tube_at(1), ARGV[1] == 'kick'

local function mend_stored(id, state)
  if state == 'reserved' or kick and state == 'ready' then return false end
  if kick and not revive(t, id) then return false end
  if state == 'buried' then call('ZREM', t.buried, id) end
  if not kick then
    call('ZREM', t.waiting, id)
    erase(t, id)
  end
  return true
end

local function mend_bare(id, name, entry)
  if name == 'ready' then return unlist(t, id, entry) end
  if kick then
    local body = renew(entry)
    if not body or not call('ZSCORE', t.delayed, entry) then return false end
    push(t, body)
  end
  return call('ZREM', t.delayed, entry) == 1
end

return once(KEYS[9], function()
  even_if_full(t)
  local reply = {}
  for at = 2, #ARGV, 3 do
    local id, name, result = ARGV[at], ARGV[at + 1], nil
    local state = name == '' and state_of(t, id)
    if state then
      result = mend_stored(id, state) and 1 or 0
    elseif name ~= '' then
      result = mend_bare(id, name, ARGV[at + 2]) and 1 or 0
    else
      result = may_be_bare(t, id) and -1 or 0
    end
    reply[#reply + 1] = result
  end
  return reply
end)
