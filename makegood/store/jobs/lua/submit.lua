-- Accepts jobs, each once. Answers with a word for each: new, same, conflict or newer.
-- A job with `replaces` takes the place of a cancelled one that is still at that revision.
-- arg: op, producer, batch, with_records, lane, jobs (id, request, fingerprint, dry_run, order, customer,
--      replaces, wake_up, and the progress that a replacement starts from)
-- keys: job, events, ledger, jobs, sequence, status:*, producer, order_jobs, customer_jobs, batch*, the lane

local function unlist(id)
  redis.call('ZREM', key('producer', field(id, 'producer')), id)
  redis.call('ZREM', key('status', field(id, 'status')), id)
  local batch, gate = field(id, 'batch'), field(id, 'gate')
  if gate then redis.call('ZREM', key('parked', gate), id) end
  if batch then
    redis.call('HINCRBY', key('batch', batch), field(id, 'status'), -1)
    redis.call('ZREM', key('batch_jobs', batch), id)
  end
end

local function accept(job, op)
  local id = job.id
  local status = field(id, 'status')
  if status then
    if is_newer(id) then return 'newer' end
    -- This very call is being repeated, because its reply was lost.
    if field(id, 'submit_op') == op then return 'new' end
    if field(id, 'dry_run') == '1' and not job.dry_run then
      -- A dry run never blocks the real job.
      unlist(id)
      redis.call('DEL', key('job', id), key('events', id), key('ledger', id))
    elseif status == 'cancelled' and tonumber(field(id, 'revision')) == job.replaces and not job.dry_run then
      -- Its audit trail and what it cost stay on record.
      unlist(id)
      redis.call('HDEL', key('job', id), 'status', 'batch', 'progress')
    else
      local same = field(id, 'fingerprint') == job.fingerprint and field(id, 'producer') == arg.producer
      return same and 'same' or 'conflict'
    end
  end

  local place = redis.call('INCR', key('sequence'))
  set(id, 'format', FORMAT, 'request', job.request, 'fingerprint', job.fingerprint, 'producer', arg.producer,
    'dry_run', job.dry_run and 1 or 0, 'accepted_at', now, 'op', op, 'submit_op', op)
  if job.progress and status == 'cancelled' then set(id, 'progress', job.progress) end
  if arg.batch then
    set(id, 'batch', arg.batch)
    redis.call('ZADD', key('batch_jobs', arg.batch), place, id)
    redis.call('ZADD', key('batches'), 'NX', now, arg.batch)
  end
  move(id, 'queued', arg.batch and UNFED + place)
  redis.call('ZADD', key('jobs'), place, id)
  redis.call('ZADD', key('producer', arg.producer), place, id)
  index(id, job.order, job.customer)
  log(id, {type = 'accepted', by = arg.producer})
  if job.wake_up then redis.call('LPUSH', arg.lane, job.wake_up) end
  return 'new'
end

local answers = {}
for n, job in ipairs(arg.jobs) do
  local word = accept(job, arg.op .. ':' .. n)
  local shown = arg.with_records and (word == 'new' or word == 'same')
  answers[n] = {word, shown and record(job.id) or {}}
end
return {'ok', answers}
