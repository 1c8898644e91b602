-- The only way in which a job changes its status. `MOVES` is the table in domain/states.py.
-- include: record queue

-- A queued job with a score from here on has not been handed to the broker yet: see turns.lua.
local UNFED = 1e15

local function may_move(id, name)
  return MOVES[name].from[field(id, 'status') or 'new']
end

-- The next job of a thread may be waiting for its turn. If it waits for anything else, it waits on.
local function call_next_in_thread(id)
  local thread = field(id, 'thread')
  local place = thread and redis.call('ZSCORE', key('thread', thread), id)
  if not place then return end
  for _, later in ipairs(redis.call('ZRANGE', key('thread', thread), '(' .. place, '+inf', 'BYSCORE', 'LIMIT', 0, 100)) do
    if not AT_REST[field(later, 'status')] then
      if not field(later, 'gate') then redis.call('ZADD', key('status', 'waiting'), 'XX', now, later) end
      return
    end
  end
end

-- `revision` counts these moves, so that a reviewer acts only on the state that they read.
-- Redis undoes nothing after an error, so a script moves a job before it changes anything else in it.
local function move(id, name, score)
  local before, status = field(id, 'status'), MOVES[name].to
  if not may_move(id, name) then error('illegal move: ' .. name .. ' from ' .. (before or 'new')) end
  if before then redis.call('ZREM', key('status', before), id) end
  redis.call('ZADD', key('status', status), score or now, id)
  if before == 'escalated' then dequeue(id, name == 'refreshed') end
  if name == 'cancelled' then unassign(id) end
  if name == 'approved' then redis.call('SADD', key('approved'), id) end
  if AT_REST[status] then redis.call('SREM', key('approved'), id) end
  -- A referral outlives a retry or a refresh, and ends with a decision.
  if name == 'approved' or status == 'done' or status == 'cancelled' then redis.call('HDEL', key('referrals'), id) end
  local batch = field(id, 'batch')
  if batch then
    if before then redis.call('HINCRBY', key('batch', batch), before, -1) end
    redis.call('HINCRBY', key('batch', batch), status, 1)
  end
  redis.call('HINCRBY', key('job', id), 'revision', 1)
  set(id, 'status', status)
  if status ~= 'running' then redis.call('HDEL', key('job', id), 'token', 'worker') end
  if AT_REST[status] then call_next_in_thread(id) end
  local gate = field(id, 'gate')
  if gate then
    redis.call('ZREM', key('parked', gate), id)
    redis.call('HDEL', key('job', id), 'gate')
  end
end
