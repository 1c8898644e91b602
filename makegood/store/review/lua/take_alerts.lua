-- Takes a target's alerts that are due, and drops those whose case has ended meanwhile.
-- arg: target, limit, lease_ms
-- keys: alert_outbox, job
-- answers: ok, and each as kind:job
-- include: due record

local outbox, taken = key('alert_outbox', arg.target), {}
for _, alert in ipairs(take_due(outbox, now, arg.limit, arg.lease_ms)) do
  local status = field(alert:match('^%a+:(.*)$'), 'status')
  if status == 'escalated' then
    taken[#taken + 1] = alert
  elseif not status or AT_REST[status] then
    redis.call('ZREM', outbox, alert)
  end
end
return {'ok', taken}
