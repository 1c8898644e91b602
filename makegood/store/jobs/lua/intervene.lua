-- Makes a move for someone who holds no lease, if the job is still as they read it. Its worker is fenced.
-- arg: id, op, revision, last_op, move, progress, event, reviewer, charge (key, seen, text)
-- keys: job, events, status:*, delivery, outbox, queue*, assignments, assignees, charges
-- answers: ok, stale, or assigned if another reviewer has the job. Event: the move's
-- include: moves announce

local id = arg.id
local last_op = field(id, 'op') or ''
if last_op == arg.op then return {'ok'} end
if last_op ~= arg.last_op or tonumber(field(id, 'revision')) ~= arg.revision then return {'stale'} end
if arg.reviewer and held_by_another(id, arg.reviewer) then return {'assigned'} end
-- Two agents on two cases of one order meet here.
local charges = arg.charge and key('charges', arg.charge.key)
if charges and redis.call('LLEN', charges) ~= arg.charge.seen then return {'stale'} end

move(id, arg.move)
if charges then redis.call('RPUSH', charges, arg.charge.text) end
redis.call('HDEL', key('job', id), 'escalation', 'waiting_for')
store_progress(id, arg.progress)
set(id, 'op', arg.op)
log(id, arg.event)
announce(id)
return {'ok'}
