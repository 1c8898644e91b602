-- Takes a letter that is due. A holding message is dropped instead if its case has ended meanwhile.
-- A worker with no SMTP server gives `unsent_ms`, and gets one only if no worker has such a server.
-- arg: lease_ms, unsent_ms
-- keys: mail_outbox, mail_line, mail_sent, mail, letter, letters, job, workers
-- answers: none; or ok, its id, its hash, the time, and how many mails its address got in the last day
-- include: due letters

local function any_worker_sends()
  for _, text in ipairs(redis.call('HVALS', key('workers'))) do
    local worker = cjson.decode(text)
    if worker.mail and worker.gone_at > now then return true end
  end
  return false
end

local function is_stale(letter)
  if letter_field(letter, 'kind') ~= 'holding' then return false end
  local id = letter_field(letter, 'job')
  local status = field(id, 'status')
  return status == 'done' or status == 'cancelled' or redis.call('LINDEX', key('letters', id), -1) ~= letter
end

if arg.unsent_ms and any_worker_sends() then return {'none'} end
for _ = 1, 100 do
  local letter = take_due(key('mail_outbox'), now - (arg.unsent_ms or 0), 1, arg.lease_ms)[1]
  if not letter then break end
  local id = letter_field(letter, 'job')
  if not id then
    redis.call('ZREM', key('mail_outbox'), letter)
  elseif field(id, 'erased_at') then
    -- Erased by an older release, which knows nothing of letters.
    delete_letters(id)
  elseif is_stale(letter) then
    end_letter(letter, 'dropped')
  elseif not is_newer(id) then
    local sent = redis.call('ZCOUNT', key('mail_sent', letter_field(letter, 'to')), now - DAY, '+inf')
    return {'ok', letter, redis.call('HGETALL', key('letter', letter)), now, sent}
  end
end
return {'none'}
