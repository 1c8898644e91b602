-- Replaces a webhook's copy of its job, unless the webhook has been delivered meanwhile.
-- arg: delivery, record
-- keys: delivery
-- answers: ok or gone
-- include: full

local delivery = key('delivery', arg.delivery)
if redis.call('EXISTS', delivery) == 0 then return {'gone'} end
even_if_full()
redis.call('HSET', delivery, 'record', arg.record)
return {'ok'}
