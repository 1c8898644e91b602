-- Records a try at a letter that may yet succeed.
-- arg: letter, error, delay_ms
-- keys: mail_outbox, mail, letter
-- answers: ok
-- include: letters

if letter_field(arg.letter, 'state') == 'waiting' then
  redis.call('HINCRBY', key('letter', arg.letter), 'attempts', 1)
  redis.call('HSET', key('letter', arg.letter), 'error', arg.error)
  redis.call('HSET', key('mail'), 'error', arg.error)
  redis.call('ZADD', key('mail_outbox'), 'XX', now + arg.delay_ms, arg.letter)
end
return {'ok'}
