-- Takes webhooks that are due.
-- arg: limit, lease_ms
-- keys: outbox, delivery
-- answers: ok, and each one's id and hash
-- include: due

local taken = {}
for n, id in ipairs(take_due(key('outbox'), now, arg.limit, arg.lease_ms)) do
  taken[n] = {id, redis.call('HGETALL', key('delivery', id))}
end
return {'ok', taken}
