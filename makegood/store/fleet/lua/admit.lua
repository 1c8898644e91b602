-- May a call go through this gate? While it is shut, one caller at a time gets a trial, at growing intervals.
-- arg: gate, base_ms, ceiling_ms
-- keys: gate, gate:pause-all

local pause = paused('pause-all')
if pause then return pause end

local gate = key('gate', arg.gate)
local failures, cause, next_trial, trial_by =
  unpack(redis.call('HMGET', gate, 'failures', 'cause', 'next_trial', 'trial_by'))
if not cause then return {failures and 'shaky' or 'open'} end
if tonumber(next_trial) > now then return {'shut', arg.gate, cause} end

local trials = redis.call('HINCRBY', gate, 'trials', 1)
redis.call('HSET', gate, 'next_trial', now + math.min(arg.ceiling_ms, arg.base_ms * 2 ^ math.min(trials, 30)))
return {'trial', trial_by}
