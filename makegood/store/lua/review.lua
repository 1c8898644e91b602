-- Records a reviewer's decision, if the job is still as they read it.
-- arg: id, op, revision, status (queued or done), progress, event
-- keys: job, events, status:*

local id = arg.id
if field(id, 'op') == arg.op then return {'ok'} end
if field(id, 'status') ~= 'escalated' or tonumber(field(id, 'revision')) ~= arg.revision then
  return {'stale'}
end

move(id, arg.status)
redis.call('HDEL', key('job', id), 'escalation')
return commit()
