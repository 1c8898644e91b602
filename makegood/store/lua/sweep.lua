-- Finds the jobs that need a wake-up: expired leases, due retries, opened gates, and lost wake-ups.
-- Returns those whose worker died, which go first, and then the others.
-- arg: queues (the broker's lists), limit, lost_after_ms, backstop_ms
-- keys: job, events, status:*, gates, gate, parked, backstop

local orphaned, woken = {}, {}

-- Up to `count` ids with a score up to `score`, passing over records in a newer format.
local function first(index, score, count)
  local ids, offset = {}, 0
  repeat
    local page = redis.call('ZRANGE', index, '-inf', score, 'BYSCORE', 'LIMIT', offset, count)
    for _, id in ipairs(page) do
      if #ids < count and not is_newer(id) then ids[#ids + 1] = id end
    end
    offset = offset + count
  until #ids == count or #page < count or offset >= 10 * arg.limit
  return ids
end

local function wake(ids, into)
  for _, id in ipairs(ids) do
    move(id, 'queued')
    into[#into + 1] = id
  end
end

-- While the broker holds messages, a queued job is most likely just waiting its turn, and re-sending
-- would flood the queue. Then only one batch is re-sent per backstop period, by the whole fleet.
local idle = redis.call('EXISTS', unpack(arg.queues)) == 0
local unheard = first(key('status', 'queued'), now - (idle and arg.lost_after_ms or arg.backstop_ms), arg.limit)
if #unheard > 0 and (idle or redis.call('SET', key('backstop'), 1, 'NX', 'PX', arg.backstop_ms)) then
  wake(unheard, woken)
end

local expired = first(key('status', 'running'), now, arg.limit)
for _, id in ipairs(expired) do
  log(id, {type = 'lease_expired', by = field(id, 'worker')})
  redis.call('HINCRBY', key('job', id), 'crashes', 1)
  redis.call('HDEL', key('job', id), 'waiting_for')
end
wake(expired, orphaned)

wake(first(key('status', 'waiting'), now, arg.limit), woken)

for _, gate in ipairs(redis.call('SMEMBERS', key('gates'))) do
  local cause, next_trial = unpack(redis.call('HMGET', key('gate', gate), 'cause', 'next_trial'))
  local parked = key('parked', gate)
  if not cause then
    wake(first(parked, '+inf', arg.limit), woken)
    if redis.call('EXISTS', parked) == 0 then redis.call('SREM', key('gates'), gate) end
  elseif next_trial and tonumber(next_trial) <= now then
    -- One job tries. They take turns, so one that fails by its own fault cannot keep the gate shut.
    wake(first(parked, '+inf', 1), woken)
  end
end

return {'ok', orphaned, woken}
