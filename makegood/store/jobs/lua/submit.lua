-- Accepts jobs, each once. Each is new, same, conflict or newer.
-- A job with `replaces` takes the place of a cancelled one that is still at that revision.
-- arg: op, producer, batch, trace, with_records, lane, first (for a follow-up: id, token or revision, event),
--      jobs (id, format, request, fingerprint, dry_run, order, customer, thread, mail, replaces, wake_up, progress)
-- keys: job, events, ledger, jobs, sequence, status:*, producer, order_jobs, customer_jobs, thread, batch*, workers,
--       turns, line, the lane
-- answers: ok, and for each job its word and its record; or fenced. Event: accepted
-- include: moves turns workers

local function unlist(id)
  redis.call('ZREM', key('producer', field(id, 'producer')), id)
  redis.call('ZREM', key('status', field(id, 'status')), id)
  local batch, gate, thread = field(id, 'batch'), field(id, 'gate'), field(id, 'thread')
  if thread then redis.call('ZREM', key('thread', thread), id) end
  if gate then redis.call('ZREM', key('parked', gate), id) end
  if batch then
    redis.call('HINCRBY', key('batch', batch), field(id, 'status'), -1)
    redis.call('ZREM', key('batch_jobs', batch), id)
  end
end

-- A dry run never blocks the real job. One that only its worker made dry is the real job, until workers go live.
local function gives_way(id, job)
  if field(id, 'dry_run') ~= '1' or job.dry_run then return false end
  if cjson.decode(field(id, 'request')).dry_run then return true end
  local live, dry = kinds_of_worker()
  return field(id, 'producer') == arg.producer and (live or not dry)
end

local function accept(job, op)
  local id = job.id
  local status = field(id, 'status')
  if status then
    if is_newer(id) then return 'newer' end
    -- This very call is being repeated, because its reply was lost.
    if field(id, 'submit_op') == op then return 'new' end
    local replaced = status == 'cancelled' and tonumber(field(id, 'revision')) == job.replaces and not job.dry_run
    if not (replaced or gives_way(id, job)) then
      local same = field(id, 'fingerprint') == job.fingerprint and field(id, 'producer') == arg.producer
      return same and 'same' or 'conflict'
    end
    unlist(id)
    redis.call('DEL', key('snapshot', id))
    if cjson.decode(field(id, 'request')).dry_run then
      redis.call('DEL', key('job', id), key('events', id), key('ledger', id))
    else
      -- Its audit trail and what it cost stay on record.
      redis.call('HDEL', key('job', id), 'status', 'batch', 'progress', 'gate', 'waiting_for', 'crashes', 'thread', 'mail', 'trace')
    end
  end

  local place = redis.call('INCR', key('sequence'))
  set(id, 'format', job.format, 'request', job.request, 'fingerprint', job.fingerprint, 'producer', arg.producer,
    'dry_run', job.dry_run and 1 or 0, 'accepted_at', now, 'op', op, 'submit_op', op)
  if job.progress then store_progress(id, job.progress) end
  if arg.trace then set(id, 'trace', arg.trace) end
  if job.mail then set(id, 'mail', job.mail) end
  if job.thread then
    set(id, 'thread', job.thread)
    redis.call('ZADD', key('thread', job.thread), place, id)
  end
  if arg.batch then
    set(id, 'batch', arg.batch)
    redis.call('ZADD', key('batch_jobs', arg.batch), place, id)
    redis.call('ZADD', key('batches'), 'NX', now, arg.batch)
  end
  move(id, 'accepted', arg.batch and UNFED + place)
  redis.call('ZADD', key('jobs'), place, id)
  redis.call('ZADD', key('producer', arg.producer), place, id)
  index(id, job.order, job.customer)
  log(id, {type = 'accepted', by = arg.producer})
  if job.wake_up then offer(arg.lane, id, job.wake_up) end
  if arg.batch then join_line('bulk', id, id) end
  return 'new'
end

local first = arg.first
if first and first.token and field(first.id, 'token') ~= first.token then return {'fenced'} end
if first and first.revision and tonumber(field(first.id, 'revision')) ~= first.revision then return {'fenced'} end
local answers = {}
for n, job in ipairs(arg.jobs) do
  local word = accept(job, arg.op .. ':' .. n)
  if first and word == 'new' then log(first.id, first.event) end
  local shown = arg.with_records and (word == 'new' or word == 'same')
  answers[n] = {word, shown and record(job.id) or {}}
end
return {'ok', answers}
