-- Puts an alert in each target's outbox for the cases that are urgent or overdue and have had none for that.
-- It looks at one page of each stretch of the queue. A worker goes round them, so every case has its turn.
-- arg: targets, overdue_ms, ordinary (the score at which cases that are not urgent begin), offsets, limit
-- keys: queue, job, alert_outbox, alert_targets
-- answers: ok, and the next offsets
-- include: record

local queue, overdue = key('queue', '*:*:*'), now - arg.overdue_ms
local stretches = {{'urgent', 0, now}, {'overdue', 0, overdue}, {'overdue', arg.ordinary, arg.ordinary + overdue}}
local offsets = {}
for n, stretch in ipairs(stretches) do
  local kind, from, to = stretch[1], string.format('%.0f', stretch[2]), string.format('%.0f', stretch[3])
  -- By rank, since a late page by score would walk past all the earlier ones.
  local first, count = redis.call('ZCOUNT', queue, '-inf', '(' .. from), redis.call('ZCOUNT', queue, from, to)
  local offset = arg.offsets[n] < count and arg.offsets[n] or 0
  offsets[n] = math.min(offset + arg.limit, count)
  for _, id in ipairs(count > 0 and redis.call('ZRANGE', queue, first + offset, first + offsets[n] - 1) or {}) do
    -- Marked with its time of acceptance, since a cancelled job's id can be used again.
    local accepted, marked = unpack(redis.call('HMGET', key('job', id), 'accepted_at', 'alerted_' .. kind))
    if accepted and marked ~= accepted and not is_newer(id) then
      redis.call('HSET', key('job', id), 'alerted_' .. kind, accepted)
      for _, target in ipairs(arg.targets) do redis.call('ZADD', key('alert_outbox', target), now, kind .. ':' .. id) end
    end
  end
end

for _, target in ipairs(arg.targets) do redis.call('ZADD', key('alert_targets'), now, target) end
-- A target that no worker has had for a day was removed from the settings.
for _, target in ipairs(redis.call('ZRANGE', key('alert_targets'), '-inf', now - DAY, 'BYSCORE')) do
  redis.call('DEL', key('alert_outbox', target))
  redis.call('ZREM', key('alert_targets'), target)
end
return {'ok', offsets}
