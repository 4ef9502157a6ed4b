-- promote moves the delay set's due jobs to the list, in batches that hold up no other client.
local function promote(t)
  local entries = due_members(t.delayed, 500)
  if #entries == 0 then return false end
  even_if_full(t)
  for _, entry in ipairs(entries) do push(t, entry) end
  call('ZREMRANGEBYRANK', t.delayed, 0, #entries - 1)
  return true
end
