-- Brings the human queue's indexes in line with these jobs, which a release without them may have moved.
-- arg: ids
-- keys: job, status:escalated, queue*, assignments, assignees

for _, id in ipairs(arg.ids) do
  dequeue(id)
  local at = redis.call('ZSCORE', key('status', 'escalated'), id)
  if at then enqueue(id, tonumber(at), field(id, 'escalation'), field(id, 'progress')) end
end
return {'ok'}
