-- Records that the mail server has accepted a letter.
-- arg: letter
-- keys: mail_outbox, mail_line, mail_sent, mail, letter, events
-- answers: ok. Event: mail_sent
-- include: letters

local letter = arg.letter
if letter_field(letter, 'state') ~= 'waiting' then return {'ok'} end
end_letter(letter, 'sent')
redis.call('HDEL', key('letter', letter), 'error')
local sent = key('mail_sent', letter_field(letter, 'to'))
redis.call('ZREMRANGEBYSCORE', sent, '-inf', now - DAY)
redis.call('ZADD', sent, now, letter)
redis.call('PEXPIRE', sent, DAY)
redis.call('HINCRBY', key('mail'), 'sent', 1)
redis.call('HDEL', key('mail'), 'error')
log(letter_field(letter, 'job'), {type = 'mail_sent', detail = letter_field(letter, 'kind')})
return {'ok'}
