-- Ends a stopped letter, once a person has been told. With `note`, this is what tells them.
-- arg: letter, note
-- keys: mail_outbox, mail_line, mail, letter, events
-- answers: ok. Events: mail_failed, note
-- include: letters

local letter = arg.letter
local state, id = letter_field(letter, 'state'), letter_field(letter, 'job')
if state ~= 'waiting' and state ~= 'sent' then return {'ok'} end
end_letter(letter, 'failed')
redis.call('HINCRBY', key('mail'), 'failed', 1)
log(id, {type = 'mail_failed', detail = letter_field(letter, 'kind')})
log(id, arg.note)
return {'ok'}
