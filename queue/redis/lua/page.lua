-- Reads one page of a tube's jobs.
--
-- ARGV: the key's name in the tube; which of a sorted set's members ("due", "later" or "all"); the page's size; the
-- cursor, which is the entry that starts the page and its last known place; how many jobs the caller has removed from
-- the list since then; the names of the only jobs that matter, with spaces between, if any; pairs for describe's memory.
-- Reply: the next cursor, whose place is empty at the end; the memory; the jobs; the bytes that it went through.
local t = tube_at(1)
local name, part, size, anchor, place = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], tonumber(ARGV[5])
local key, last, jobs = t[name], {}, {}
for at = 8, #ARGV, 2 do last[ARGV[at]] = ARGV[at + 1] end

local names, bytes = {}, 0
for sought in ARGV[7]:gmatch('%S+') do names[#names + 1] = sought end
local may_match = #names > 0 and sieve(names)

local function matters(entry)
  bytes = bytes + #entry
  return not may_match or may_match(entry)
end

-- from_head returns a stretch of the list in the order that workers take it.
local function from_head(first, count)
  if HEAD == '0' then return call('LRANGE', key, first, first + count - 1) end
  local entries, ordered = call('LRANGE', key, -first - count, -first - 1), {}
  for i = #entries, 1, -1 do ordered[#ordered + 1] = entries[i] end
  return ordered
end

-- resume finds the anchor again. Workers and removals move it towards the head, and a few returned jobs away from it.
local function resume()
  local expected = math.max(place - ARGV[6], 0)
  if from_head(expected, 1)[1] == anchor then return expected end
  for stop = place + 64, 1, -256 do
    local first = math.max(stop - 256, 0)
    local entries = from_head(first, stop - first)
    for i = #entries, 1, -1 do
      if entries[i] == anchor then return first + i - 1 end
    end
  end
  return 0 -- workers took it, and so all before it
end

local function list_page()
  local first = place and resume() or 0
  local entries = from_head(first, size + 1)
  for i = 1, math.min(#entries, size) do
    if matters(entries[i]) then
      jobs[#jobs + 1] = record(t, entries[i], now, describe(t, entries[i], first + i - 1, last))
    end
  end
  return entries[size + 1], tostring(first + size)
end

local function set_page()
  local due = call('ZCOUNT', key, '-inf', now)
  local first, stop = part == 'later' and due or 0, part == 'due' and due or math.huge
  if place and tonumber(call('ZSCORE', key, anchor)) == place then
    first = math.max(first, call('ZRANK', key, anchor))
  elseif place then
    first = math.max(first, call('ZCOUNT', key, '-inf', '(' .. ARGV[5]))
  end
  if first >= stop then return end
  local entries = call('ZRANGE', key, first, math.min(first + size, stop - 1), 'WITHSCORES')
  for i = 1, math.min(#entries / 2, size) do
    local entry, at = entries[2 * i - 1], tonumber(entries[2 * i])
    if name == 'delayed' then
      if matters(entry) then jobs[#jobs + 1] = record(t, entry, at, describe(t, entry)) end
    elseif name == 'leases' then
      if matters(entry) then jobs[#jobs + 1] = record(t, '', now, held(t, entry)) end
    else
      jobs[i] = stored(t, entry, name == 'waiting' and at or now)
    end
  end
  return entries[2 * size + 1], entries[2 * size + 2]
end

local next_anchor, next_place = (name == 'ready' and list_page or set_page)()
local memory = {}
for sum, id in pairs(last) do
  memory[#memory + 1] = sum
  memory[#memory + 1] = id
end
return {next_anchor or '', next_anchor and next_place or '', memory, jobs, bytes}
