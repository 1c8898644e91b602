-- Ends a run: the job is done, escalated, waiting for its due time, or queued for another worker.
-- arg: id, token, op, status, progress, escalation, delay_ms, event
-- keys: job, events, status:*

local refusal = fence()
if refusal then return refusal end

move(arg.id, arg.status, now + (arg.delay_ms or 0))
redis.call('HDEL', key('job', arg.id), 'crashes')
if arg.escalation then set(arg.id, 'escalation', arg.escalation) end
return commit()
