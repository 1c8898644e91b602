-- Records a person's decision on a job, if it is still as they read it. A worker that holds it is fenced.
-- arg: id, op, revision, last_op, status (queued, done or cancelled), progress, event, reviewer
-- keys: job, events, status:*, delivery, outbox, queue*, assignments, assignees

local id = arg.id
local last_op = field(id, 'op') or ''
if last_op == arg.op then return {'ok'} end
if last_op ~= arg.last_op or tonumber(field(id, 'revision')) ~= arg.revision then return {'stale'} end
if arg.reviewer and (assignee(id) or arg.reviewer) ~= arg.reviewer then return {'assigned'} end

move(id, arg.status)
redis.call('HDEL', key('job', id), 'escalation', 'waiting_for')
commit()
announce(id)
return {'ok'}
