-- Pauses and breakers.
-- include: clock

local function shut(gate, ...)
  redis.call('HSET', key('gate', gate), ...)
  redis.call('HSETNX', key('gate', gate), 'since', now)
  redis.call('SADD', key('gates'), gate)
end

-- The first of the named pauses that is on, and its cause.
local function paused(...)
  for _, gate in ipairs({...}) do
    local cause = redis.call('HGET', key('gate', gate), 'cause')
    if cause then return {'shut', gate, cause} end
  end
end

-- May a call go through this gate, which has a name, base_ms and ceiling_ms? Returns a refusal or else a passage.
-- While it is shut, one caller at a time gets a trial or is told to probe, at growing intervals.
local function admit(gate)
  local pause = paused('pause-all')
  if pause or not gate then return pause, 'ok' end

  local state = key('gate', gate.name)
  local failures, cause, next_trial, trial_by =
    unpack(redis.call('HMGET', state, 'failures', 'cause', 'next_trial', 'trial_by'))
  if not cause then return nil, failures and 'shaky' or 'ok' end
  if tonumber(next_trial) > now then return {'shut', gate.name, cause} end

  local trials = redis.call('HINCRBY', state, 'trials', 1)
  redis.call('HSET', state, 'next_trial', now + math.min(gate.ceiling_ms, gate.base_ms * 2 ^ math.min(trials, 30)))
  if trial_by == 'probe' then return {'probe'} end
  return nil, 'trial'
end
