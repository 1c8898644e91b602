-- Makes alerts that a target did not take due again after a delay.
-- arg: target, alerts, delay_ms
-- keys: alert_outbox
-- answers: ok
-- include: clock

for _, alert in ipairs(arg.alerts) do
  redis.call('ZADD', key('alert_outbox', arg.target), 'XX', now + arg.delay_ms, alert)
end
return {'ok'}
