-- Producers take turns. The broker's lanes are kept short, and each producer's further jobs wait in its own line.
-- A job's score in `status:queued` says whether it waits, so an entry of a line may be stale, and is then dropped.
-- include: moves

-- A queued job with this score has its wake-up in a live line.
local HELD = 4 * UNFED
local LIVE_LANE_LENGTH = 32

local function queued_score(id)
  return tonumber(redis.call('ZSCORE', key('status', 'queued'), id))
end

-- `kind` is live or bulk.
local function join_line(kind, id, entry, push)
  local producer, turns = field(id, 'producer') or '', key('turns', kind)
  redis.call(push or 'RPUSH', key('line', kind .. ':' .. producer), entry)
  if not redis.call('LPOS', turns, producer) then redis.call('RPUSH', turns, producer) end
end

-- Offers `take` the next entry of each producer in turn, until it has taken `count`.
local function take_turns(kind, count, take)
  local turns = key('turns', kind)
  -- Bounded, since a cancelled batch leaves a long line of stale entries.
  for _ = 1, 10 * count do
    local producer = redis.call('LMOVE', turns, turns, 'LEFT', 'RIGHT')
    if not producer then return end
    local line = key('line', kind .. ':' .. producer)
    local entry = redis.call('LPOP', line)
    if redis.call('EXISTS', line) == 0 then redis.call('RPOP', turns) end
    if entry and take(entry) then count = count - 1 end
    if count == 0 then return end
  end
end

-- Sends a wake-up to the live lane, or holds it back if the lane is full or others wait.
local function offer(lane, id, message)
  local crowded = redis.call('LLEN', lane) >= LIVE_LANE_LENGTH or redis.call('EXISTS', key('turns', 'live')) == 1
  local score = crowded and not is_newer(id) and queued_score(id)
  if not score then return redis.call('LPUSH', lane, message) end
  if score < HELD then
    redis.call('ZADD', key('status', 'queued'), HELD, id)
    join_line('live', id, id .. '\n' .. message)
  end
end

-- Every start of a job does this, so the lane fills as fast as it empties.
local function fill_live_lane(lane)
  if redis.call('EXISTS', key('turns', 'live')) == 0 then return end
  take_turns('live', LIVE_LANE_LENGTH - redis.call('LLEN', lane), function(entry)
    local cut = entry:find('\n', 1, true)
    local id = entry:sub(1, cut - 1)
    if queued_score(id) ~= HELD then return false end
    redis.call('ZADD', key('status', 'queued'), now, id)
    return redis.call('LPUSH', lane, entry:sub(cut + 1))
  end)
end
