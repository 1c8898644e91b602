-- A worker's sign of life, with the limits that it runs under. Workers not seen for a while are dropped.
-- arg: worker, jobs, gone_after_ms, limits, webhooks
-- keys: workers, fleet

local workers = redis.call('HGETALL', key('workers'))
for n = 1, #workers, 2 do
  if cjson.decode(workers[n + 1]).gone_at < now then redis.call('HDEL', key('workers'), workers[n]) end
end
redis.call('HSET', key('workers'), arg.worker,
  cjson.encode({seen_at = now, gone_at = now + arg.gone_after_ms, jobs = arg.jobs}))
redis.call('HSET', key('fleet'), 'limits', arg.limits, 'webhooks', arg.webhooks and 1 or 0)
return {'ok'}
