-- Records an attempt at a webhook: delivered; or failed with `error`, to be tried after `delay_ms` or given up.
-- arg: delivery, error, delay_ms
-- keys: outbox, outbox_failed, delivery, events
-- answers: ok. Events: webhook_delivered, webhook_given_up
-- include: record

local id, delivery = arg.delivery, key('delivery', arg.delivery)
local job = redis.call('HGET', delivery, 'job')
if not job then
  redis.call('ZREM', key('outbox'), id)
elseif not arg.error then
  redis.call('ZREM', key('outbox'), id)
  redis.call('ZREM', key('outbox_failed'), id)
  redis.call('DEL', delivery)
  log(job, {type = 'webhook_delivered', detail = id})
else
  redis.call('HINCRBY', delivery, 'attempts', 1)
  redis.call('HSET', delivery, 'error', arg.error)
  if arg.delay_ms then
    redis.call('ZADD', key('outbox'), 'XX', now + arg.delay_ms, id)
  elseif redis.call('ZREM', key('outbox'), id) == 1 then
    redis.call('ZADD', key('outbox_failed'), now, id)
    log(job, {type = 'webhook_given_up', detail = id .. ': ' .. arg.error})
  end
end
return {'ok'}
