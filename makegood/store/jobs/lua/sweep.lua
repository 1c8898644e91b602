-- Finds the jobs that need a wake-up: expired leases, due retries, opened gates, and lost wake-ups.
-- Answers with their ids by lane: those whose worker died, live jobs, and batches' jobs.
-- arg: queues (the broker's list for each lane), limit, lost_after_ms, backstop_ms,
--      times (as this worker's last sweep answered), gap_ms, grace_ms, lease_ms
-- keys: job, events, status:*, gates, gate, parked, backstop, orphans, turns, line, the live lane
-- answers: ok, the times, and the three lists. Event: lease_expired
-- include: moves turns

local orphaned, live, bulk = {}, {}, {}
local queued = key('status', 'queued')

-- Up to `count` wanted ids with a score between the two, passing over records in a newer format.
local function first(index, from, to, count, wanted)
  local ids, offset = {}, 0
  repeat
    local page = redis.call('ZRANGE', index, from, to, 'BYSCORE', 'LIMIT', offset, count)
    for _, id in ipairs(page) do
      if #ids < count and not is_newer(id) and (not wanted or wanted(id)) then ids[#ids + 1] = id end
    end
    offset = offset + count
  until #ids == count or #page < count or offset >= 10 * arg.limit
  return ids
end

local function wake(ids, lane)
  for _, id in ipairs(ids) do
    move(id, 'requeued')
    lane[#lane + 1] = id
  end
end

-- A batch's job goes to the head of its producer's line.
local function requeue(ids)
  local batched = {}
  for _, id in ipairs(ids) do
    if field(id, 'batch') then batched[#batched + 1] = id else wake({id}, live) end
  end
  for n = #batched, 1, -1 do
    move(batched[n], 'requeued', UNFED)
    join_line('bulk', batched[n], batched[n], 'LPUSH')
  end
end

local function is_live(id)
  return not field(id, 'batch')
end

-- While its lane holds messages, a queued job is most likely just waiting its turn, and re-sending would
-- flood the queue. Then only one batch of wake-ups is re-sent per backstop period, by the whole fleet.
local bulk_waiting = redis.call('LLEN', arg.queues[3])
if redis.call('EXISTS', arg.queues[1], arg.queues[2]) == 0 then
  requeue(first(queued, '-inf', now - arg.lost_after_ms, arg.limit, function(id)
    return bulk_waiting == 0 or is_live(id)
  end))
end
local forgotten = first(queued, '-inf', now - arg.backstop_ms, arg.limit)
if #forgotten > 0 and tonumber(redis.call('GET', key('backstop')) or 0) <= now then
  redis.call('SET', key('backstop'), now + arg.backstop_ms, 'PX', arg.backstop_ms)
  requeue(forgotten)
end

-- After a gap, Redis itself may have been away, and then live workers have yet to renew their leases.
-- A lease that was half gone before the gap had missed a heartbeat already, and is not spared.
local swept_at, grace_until, spared_from, looked_at, head_fed_at = unpack(arg.times or {now, 0, 0, 0, 0})
if now >= grace_until and now - swept_at > arg.gap_ms then
  grace_until, spared_from = now + arg.grace_ms, swept_at + math.floor(arg.lease_ms / 2)
end
local ended_by = now < grace_until and math.min(now, spared_from) or now
local expired = first(key('status', 'running'), '-inf', ended_by, arg.limit)
for _, id in ipairs(expired) do
  log(id, {type = 'lease_expired', by = field(id, 'worker')})
  redis.call('HINCRBY', key('job', id), 'crashes', 1)
  redis.call('HDEL', key('job', id), 'waiting_for')
end
-- A dead worker may also have taken a few wake-ups and not yet acquired their jobs. Those are now the oldest
-- in the queue, and behind a steady backlog nothing but the backstop would miss them.
local taken = #expired == 0 and {} or first(queued, '-inf', now - arg.lost_after_ms, 16, is_live)
-- Those wake-ups can be lost in turn, to a second worker that dies or freezes. Nobody would miss them either.
if redis.call('EXISTS', arg.queues[1]) == 0 then
  for _, id in ipairs(first(key('orphans'), '-inf', now - arg.lost_after_ms, arg.limit)) do
    redis.call('ZREM', key('orphans'), id)
    if field(id, 'status') == 'queued' and field(id, 'crashes') then table.insert(expired, id) end
  end
end
for _, id in ipairs(expired) do redis.call('ZADD', key('orphans'), now, id) end
wake(expired, orphaned)
wake(taken, orphaned)

-- While producers wait their turn, the live lane never empties. But it is first in, first out: a job that was
-- fed before the lane's head of a while ago has left the lane, and should have started by now.
fill_live_lane(arg.queues[2])
if now - looked_at >= arg.lost_after_ms then
  local head = redis.call('EXISTS', key('turns', 'live')) == 1 and redis.call('LINDEX', arg.queues[2], -1)
  if head_fed_at > 0 and redis.call('EXISTS', arg.queues[1]) == 0 then
    wake(first(queued, '-inf', head_fed_at - 1, arg.limit, is_live), orphaned)
  end
  local readable, id = pcall(function() return cjson.decode(head).headers.job end)
  local fed_at = readable and id and queued_score(id)
  looked_at, head_fed_at = now, fed_at and fed_at < UNFED and fed_at or 0
end

requeue(first(key('status', 'waiting'), '-inf', now, arg.limit))

for _, gate in ipairs(redis.call('SMEMBERS', key('gates'))) do
  local cause, next_trial = unpack(redis.call('HMGET', key('gate', gate), 'cause', 'next_trial'))
  local parked = key('parked', gate)
  if not cause then
    requeue(first(parked, '-inf', '+inf', arg.limit))
    if redis.call('EXISTS', parked) == 0 then redis.call('SREM', key('gates'), gate) end
  elseif next_trial and tonumber(next_trial) <= now then
    -- One job tries. They take turns, so one that fails by its own fault cannot keep the gate shut.
    requeue(first(parked, '-inf', '+inf', 1))
  end
end

-- The bulk lane is kept short, so that a cancelled batch leaves few messages and a lost one is soon missed.
if bulk_waiting < arg.limit / 2 then
  take_turns('bulk', arg.limit, function(id)
    local score = queued_score(id)
    if not score or score < UNFED or score == HELD or is_newer(id) then return false end
    wake({id}, bulk)
    return true
  end)
  -- Those that stand in no line, as an earlier release stored them.
  if redis.call('EXISTS', key('turns', 'bulk')) == 0 then wake(first(queued, UNFED, HELD - 1, arg.limit - #bulk), bulk) end
end
if redis.call('EXISTS', key('turns', 'live')) == 0 then wake(first(queued, HELD, HELD, arg.limit), live) end

return {'ok', {now, grace_until, spared_from, looked_at, head_fed_at}, orphaned, live, bulk}
