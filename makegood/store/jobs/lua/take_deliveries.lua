-- Takes webhooks that are due. Each is due again after the lease, in case its worker dies.
-- arg: limit, lease_ms
-- keys: outbox, delivery
-- answers: ok, and each one's id and hash
-- include: clock

local taken = {}
for n, id in ipairs(redis.call('ZRANGE', key('outbox'), '-inf', now, 'BYSCORE', 'LIMIT', 0, arg.limit)) do
  redis.call('ZADD', key('outbox'), now + arg.lease_ms, id)
  taken[n] = {id, redis.call('HGETALL', key('delivery', id))}
end
return {'ok', taken}
