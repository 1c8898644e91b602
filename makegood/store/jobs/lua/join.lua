-- Adds the holder's message to a case of its thread, if that case is still as it was read.
-- The case's revision rises, so nobody decides it without having seen the message.
-- arg: case, revision, case_event; to make the case urgent: escalation, summary, band, webhooks
-- keys: job, events, queue*, delivery, outbox
-- answers: as `fence` does, or stale. Event, on the case: message_joined
-- include: fence queue announce

local refusal = fence()
if refusal then return refusal end

local case = arg.case
if field(case, 'status') ~= 'escalated' or tonumber(field(case, 'revision')) ~= arg.revision then
  return with_totals('stale')
end
redis.call('HINCRBY', key('job', case), 'revision', 1)
log(case, arg.case_event)
if arg.escalation then
  set(case, 'escalation', arg.escalation)
  enqueue(case, arg.summary, arg.band)
  announce(case, arg.webhooks)
end
return commit()
