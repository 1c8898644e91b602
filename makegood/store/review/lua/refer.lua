-- Leaves an agent's approval for a lead. The case keeps its place in the queue, and is free to take.
-- Its revision rises, so that nobody decides it from a page that does not show the referral.
-- arg: id, op, revision, reviewer, referral, event
-- keys: job, events, referrals, assignments, assignees
-- answers: ok, stale, or assigned if another reviewer has the job. Event: referred
-- include: record assignments

local id = arg.id
if field(id, 'op') == arg.op then return {'ok'} end
if field(id, 'status') ~= 'escalated' or tonumber(field(id, 'revision')) ~= arg.revision then return {'stale'} end
if held_by_another(id, arg.reviewer) then return {'assigned'} end

redis.call('HSET', key('referrals'), id, arg.referral)
redis.call('HINCRBY', key('job', id), 'revision', 1)
set(id, 'op', arg.op)
unassign(id)
log(id, arg.event)
return {'ok'}
