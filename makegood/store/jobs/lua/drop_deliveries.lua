-- Drops webhooks that were given up before a time, or have been due since then with no worker to send them.
-- arg: before, limit
-- keys: outbox, outbox_failed, delivery
-- answers: ok, and how many

local dropped = 0
for _, index in ipairs({key('outbox_failed'), key('outbox')}) do
  for _, id in ipairs(redis.call('ZRANGE', index, '-inf', arg.before, 'BYSCORE', 'LIMIT', 0, arg.limit)) do
    redis.call('ZREM', index, id)
    dropped = dropped + redis.call('DEL', key('delivery', id))
  end
end
return {'ok', dropped}
