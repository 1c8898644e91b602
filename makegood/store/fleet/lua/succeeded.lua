-- Forgets a gate's failures. Only a trial opens a shut gate: any other call set out before it shut.
-- arg: gate, trial
-- keys: gate
-- answers: ok

local gate = key('gate', arg.gate)
if arg.trial or redis.call('HEXISTS', gate, 'cause') == 0 then redis.call('DEL', gate) end
return {'ok'}
