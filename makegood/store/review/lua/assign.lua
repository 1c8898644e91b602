-- Assigns an escalated job to a reviewer for `for_ms`, or without it, releases it. The revision stays.
-- arg: id, reviewer, for_ms, over (take it from whoever has it)
-- keys: job, events, assignments, assignees
-- answers: ok, gone, or assigned and to whom. Events: taken, released
-- include: record assignments

local id = arg.id
if field(id, 'status') ~= 'escalated' then return {'gone'} end
local holder = assignee(id)
local anothers = held_by_another(id, arg.reviewer)
if anothers and not arg.over then return {'assigned', holder} end

if arg.for_ms then
  redis.call('ZADD', key('assignments'), now + arg.for_ms, id)
  redis.call('HSET', key('assignees'), id, arg.reviewer)
  if holder ~= arg.reviewer then
    log(id, {type = 'taken', by = arg.reviewer, detail = anothers and 'from ' .. holder or nil})
  end
elseif holder then
  unassign(id)
  log(id, {type = 'released', by = arg.reviewer})
end
return {'ok'}
