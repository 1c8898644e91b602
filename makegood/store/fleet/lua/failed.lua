-- Counts a failure at a gate, and shuts the gate if the service is to blame: `trip` says so, or
-- `jobs_to_trip` different jobs have each failed for the first time, with no success in between.
-- arg: gate, cause, trip, first, jobs_to_trip, trial_by, base_ms, retry_after_ms
-- keys: gate, gates
-- answers: open and the failures in a row, or shut
-- include: gates

local gate = key('gate', arg.gate)
local failures = redis.call('HINCRBY', gate, 'failures', 1)
local jobs = redis.call('HINCRBY', gate, 'jobs', arg.first and 1 or 0)
local next_trial = redis.call('HGET', gate, 'next_trial')
if not (next_trial or arg.trip or jobs >= arg.jobs_to_trip) then return {'open', failures} end

next_trial = math.max(tonumber(next_trial or now + arg.base_ms), now + arg.retry_after_ms)
shut(arg.gate, 'cause', arg.cause, 'next_trial', next_trial, 'trial_by', arg.trial_by)
return {'shut'}
