-- The outbox for mail. It is apart from the webhooks', where an older worker would post whatever it found.
-- The letters to one address wait in a line, and only the first is in the outbox, so they go out in order.
-- include: record

local function letter_field(letter, name)
  return redis.call('HGET', key('letter', letter), name)
end

-- A job sends a holding message only as its first mail, and does not repeat a reply that has not failed.
local function post_letter(id, letter)
  local last = redis.call('LINDEX', key('letters', id), -1)
  if last and letter.kind == 'holding' then return end
  if last and letter_field(last, 'digest') == letter.digest and letter_field(last, 'state') ~= 'failed' then return end
  redis.call('HSET', key('letter', letter.id), 'job', id, 'at', now, 'state', 'waiting', 'kind', letter.kind,
    'to', letter.to, 'digest', letter.digest, 'content', letter.content)
  redis.call('RPUSH', key('letters', id), letter.id)
  redis.call('HINCRBY', key('mail'), 'waiting', 1)
  if redis.call('RPUSH', key('mail_line', letter.to), letter.id) == 1 then
    redis.call('ZADD', key('mail_outbox'), now, letter.id)
  end
end

-- Gives a letter its last state, and its turn to the next. Its address and text go.
local function end_letter(letter, state)
  if letter_field(letter, 'state') == 'waiting' then
    local line = key('mail_line', letter_field(letter, 'to'))
    redis.call('LREM', line, 1, letter)
    redis.call('ZREM', key('mail_outbox'), letter)
    redis.call('HINCRBY', key('mail'), 'waiting', -1)
    local next_letter = redis.call('LINDEX', line, 0)
    if next_letter then redis.call('ZADD', key('mail_outbox'), 'NX', now, next_letter) end
  end
  redis.call('HSET', key('letter', letter), 'state', state)
  redis.call('HDEL', key('letter', letter), 'content')
end

local function has_waiting_letter(id)
  for _, letter in ipairs(redis.call('LRANGE', key('letters', id), 0, -1)) do
    if letter_field(letter, 'state') == 'waiting' then return true end
  end
  return false
end

local function delete_letters(id)
  for _, letter in ipairs(redis.call('LRANGE', key('letters', id), 0, -1)) do
    end_letter(letter, 'dropped')
    redis.call('DEL', key('letter', letter))
  end
  redis.call('DEL', key('letters', id))
end
