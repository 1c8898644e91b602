-- A worker's sign of life, with the limits that it runs under. Workers not seen for a while are dropped.
-- arg: worker, jobs, gone_after_ms, limits, webhooks, mail, dry_run
-- keys: workers, fleet, outbox, delivery
-- answers: ok
-- include: clock

local webhooks = arg.webhooks
local workers = redis.call('HGETALL', key('workers'))
for n = 1, #workers, 2 do
  local other = cjson.decode(workers[n + 1])
  if other.gone_at < now then
    redis.call('HDEL', key('workers'), workers[n])
  elseif other.webhooks then
    webhooks = true
  end
end

-- What was put in the outbox in case of a receiver, now that the first worker says there is none.
if not webhooks and redis.call('HEXISTS', key('fleet'), 'webhooks') == 0 then
  for _, id in ipairs(redis.call('ZRANGE', key('outbox'), 0, -1)) do redis.call('DEL', key('delivery', id)) end
  redis.call('DEL', key('outbox'))
end

redis.call('HSET', key('workers'), arg.worker,
  cjson.encode({seen_at = now, gone_at = now + arg.gone_after_ms, jobs = arg.jobs, webhooks = arg.webhooks,
    mail = arg.mail, dry_run = arg.dry_run}))
redis.call('HSET', key('fleet'), 'limits', arg.limits, 'webhooks', webhooks and 1 or 0)
return {'ok'}
