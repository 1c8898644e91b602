-- Finds the jobs that need a wake-up: expired leases, due retries, and wake-ups that were lost.
-- arg: queue (the broker's list), limit, lost_after_ms, backstop_ms
-- keys: job, events, status:queued, status:running, status:waiting, backstop

local woken = {}

local function older(status, than)
  return redis.call('ZRANGE', key('status', status), '-inf', than, 'BYSCORE', 'LIMIT', 0, arg.limit)
end

local function wake(id)
  move(id, 'queued')
  woken[#woken + 1] = id
end

-- While the broker holds messages, a queued job is most likely just waiting its turn, and re-sending
-- would flood the queue. Then only one batch is re-sent per backstop period, by the whole fleet.
local idle = redis.call('EXISTS', arg.queue) == 0
local unheard = older('queued', now - (idle and arg.lost_after_ms or arg.backstop_ms))
if #unheard > 0 and (idle or redis.call('SET', key('backstop'), 1, 'NX', 'PX', arg.backstop_ms)) then
  for _, id in ipairs(unheard) do wake(id) end
end

for _, id in ipairs(older('running', now)) do
  log(id, {type = 'lease_expired', by = field(id, 'worker')})
  redis.call('HINCRBY', key('job', id), 'crashes', 1)
  wake(id)
end

for _, id in ipairs(older('waiting', now)) do wake(id) end

return {'ok', woken}
