-- How workers take from an outbox, which is a set of ids by due time.
-- include: clock

-- Up to `limit` ids that were due by then. Each is due again after the lease, in case its worker dies.
local function take_due(outbox, by, limit, lease_ms)
  local ids = redis.call('ZRANGE', outbox, '-inf', by, 'BYSCORE', 'LIMIT', 0, limit)
  for _, id in ipairs(ids) do redis.call('ZADD', outbox, now + lease_ms, id) end
  return ids
end
