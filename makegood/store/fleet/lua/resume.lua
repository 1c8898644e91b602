-- Lifts a pause or a breaker. The next sweep wakes the jobs that are parked there.
-- arg: gate, by
-- keys: gate, gates, parked, audit
-- answers: ok, or off if it held nothing up. Event: resumed
-- include: trail

local was_shut = redis.call('DEL', key('gate', arg.gate)) == 1
local holds_jobs = redis.call('EXISTS', key('parked', arg.gate)) == 1 and redis.call('SADD', key('gates'), arg.gate) == 1
if not (was_shut or holds_jobs) then return {'off'} end
audit({type = 'resumed', detail = arg.gate, by = arg.by})
return {'ok'}
