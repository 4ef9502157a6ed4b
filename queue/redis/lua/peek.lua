-- Reply: the state of the job ARGV[1] and its record, if it is stored; else "bare" if a search may find it, or "".
local t, id = tube_at(1), ARGV[1]
local state, due = state_of(t, id)
if state then return {state, stored(t, id, due)} end
return {may_be_bare(t, id) and 'bare' or ''}
