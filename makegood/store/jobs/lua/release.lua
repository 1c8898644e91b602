-- Ends a run: the job is done, cancelled, escalated, or waiting for its due time or for a gate to open.
-- arg: status, escalation, delay_ms, waiting_for, gate, tried, order, customer, webhooks
-- keys: job, events, status:*, parked, gates, order_jobs, customer_jobs, delivery, outbox, queue*

local refusal = fence()
if refusal then return refusal end

local id = arg.id
if arg.waiting_for and arg.waiting_for == field(id, 'waiting_for') then arg.event = nil end
move(id, arg.status, now + (arg.delay_ms or 0))
redis.call('HDEL', key('job', id), 'crashes', 'waiting_for')
if arg.escalation then set(id, 'escalation', arg.escalation) end
if arg.waiting_for then set(id, 'waiting_for', arg.waiting_for) end
if arg.gate then
  set(id, 'gate', arg.gate)
  -- Live jobs go before any batch's, and a job that has just failed here goes last.
  local place = arg.tried and 2 or field(id, 'batch') and 1 or 0
  redis.call('ZADD', key('parked', arg.gate), now + place * UNFED, id)
  redis.call('SADD', key('gates'), arg.gate)
end
index(id, arg.order, arg.customer)
local answer = commit()
announce(id, arg.webhooks)
return answer
