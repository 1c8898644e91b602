-- Replaces a webhook's copy of its job, unless the webhook has been delivered meanwhile.
-- arg: delivery, record
-- keys: delivery
-- answers: ok or gone

local delivery = key('delivery', arg.delivery)
if redis.call('EXISTS', delivery) == 0 then return {'gone'} end
redis.call('HSET', delivery, 'record', arg.record)
return {'ok'}
