-- Ends a run: the job is done, cancelled, escalated, or waiting for its due time or for a gate to open.
-- arg: move, event, order, customer, webhooks, letter; for an escalation: escalation, summary, band;
--      for a wait: delay_ms, waiting_for, and gate with tried, or told_to_wait
-- keys: job, events, status:*, parked, gates, order_jobs, customer_jobs, delivery, outbox, letter*, mail*, queue*
-- answers: as `fence` does. Event: the move's
-- include: fence moves announce letters

local refusal = fence()
if refusal then return refusal end

local id, due = arg.id, now + (arg.delay_ms or 0)
local still_waiting = arg.waiting_for and arg.waiting_for == field(id, 'waiting_for')
move(id, arg.move, due)
redis.call('HDEL', key('job', id), 'crashes', 'waiting_for')
if arg.escalation then
  set(id, 'escalation', arg.escalation)
  enqueue(id, arg.summary, arg.band)
end
if arg.waiting_for then set(id, 'waiting_for', arg.waiting_for) end
if arg.gate then set(id, 'gate', arg.gate) end
if arg.told_to_wait then
  -- Not among `gates`, so only its due time or `resume` wakes it.
  redis.call('ZADD', key('parked', arg.gate), due, id)
elseif arg.gate then
  -- Live jobs go before any batch's, and a job that has just failed here goes last.
  local place = arg.tried and 2 or field(id, 'batch') and 1 or 0
  redis.call('ZADD', key('parked', arg.gate), now + place * UNFED, id)
  redis.call('SADD', key('gates'), arg.gate)
end
index(id, arg.order, arg.customer)
local answer = commit()
if not still_waiting then log(id, arg.event) end
announce(id, arg.webhooks)
if arg.letter then post_letter(id, arg.letter) end
return answer
