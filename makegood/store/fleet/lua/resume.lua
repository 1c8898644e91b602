-- Lifts a pause, and answers whether it was on.
-- arg: gate, by
-- keys: gate, audit

if redis.call('DEL', key('gate', arg.gate)) == 0 then return {'off'} end
audit({type = 'resumed', detail = arg.gate, by = arg.by})
return {'ok'}
