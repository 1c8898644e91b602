-- Makes a webhook due now, with all its attempts before it.
-- arg: delivery
-- keys: outbox, outbox_failed, delivery
-- answers: ok or unknown
-- include: clock

if redis.call('EXISTS', key('delivery', arg.delivery)) == 0 then return {'unknown'} end
redis.call('ZREM', key('outbox_failed'), arg.delivery)
redis.call('HDEL', key('delivery', arg.delivery), 'attempts')
redis.call('ZADD', key('outbox'), now, arg.delivery)
return {'ok'}
