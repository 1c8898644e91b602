-- Stores why a letter will never arrive. The first reason stands, so that a repeat opens no second case.
-- arg: letter, why
-- keys: letter
-- answers: ok and the reason; or gone, if it was erased or a person has been told
-- include: letters

local state = letter_field(arg.letter, 'state')
if state ~= 'waiting' and state ~= 'sent' then return {'gone'} end
redis.call('HSETNX', key('letter', arg.letter), 'stopped', arg.why)
return {'ok', letter_field(arg.letter, 'stopped')}
