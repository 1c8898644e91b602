-- Stands before every script. A script's one argument is a JSON object, `arg`.
-- Times are milliseconds by Redis's clock. Sums are strings of digits.
--
-- Every key, under the deployment's prefix:
--   job:{id}            hash    the record: request, status, progress, lease, spending;
--                               with `erased_at` or `trimmed_at`, only what redaction.py keeps
--   events:{id}         list    the job's audit trail
--   ledger:{id}         hash    attempt -> one row per model call
--   jobs                zset    every job id, by order of acceptance
--   sequence            string  the last place given out in `jobs`
--   status:{status}     zset    job ids by: last wake-up (queued), end of lease (running),
--                               due time (waiting), or when they got there (the others)
--   producer:{name}     zset    a producer's job ids, by their place in `jobs`
--   order_jobs:{id}     set     the jobs about an order
--   customer_jobs:{id}  set     the jobs of a customer
--   batches             zset    batch names, by when they began
--   batch:{name}        hash    status -> how many of the batch's jobs are in it
--   batch_jobs:{name}   zset    a batch's job ids, by their place in `jobs`
--   delivery:{id}       hash    a webhook: its type, the job's record at that moment, and its attempts
--   outbox              zset    delivery ids, by due time
--   outbox_failed       zset    delivery ids, by when they were given up
--   fleet               hash    workers' limits, whether they send webhooks, whether the shop keeps references
--   workers             hash    worker -> when it was last seen, and how many jobs it held
--   book:{order id}     hash    format, version, entries, and the differences that were escalated
--   customer:{id}       zset    references of a customer's refunds, by time
--   payouts:{day}       hash    currency -> minor units paid or being paid on that UTC day
--   spend:{day}         string  picodollars that the fleet spent or reserved on that UTC day
--   probe:{op}          string  marks a probe as settled, for a day
--   gate:{name}         hash    a breaker or a pause; shut while it has a `cause`
--   parked:{name}       zset    the waiting jobs that a gate holds, by how long
--   gates               set     the gates that are shut or hold jobs
--   lessons             hash    id -> a lesson for the writer, on or withdrawn
--   queue:{r}:{l}:{m}   zset    escalated jobs by reason, language and whether money moved, with * for any;
--                               urgent ones first, then the oldest
--   queue_entries       hash    escalated job -> its summary
--   queue_languages     set     the languages that the human queue has held
--   assignments         zset    escalated jobs that a reviewer took, by when that expires
--   assignees           hash    escalated job -> the reviewer who took it
--   reviewers           hash    name -> argon2 hash of the password
--   session:{digest}    string  a reviewer's login; expires
--   notice:{digest}     string  a line for that session's next page; expires
--   logins:{digest}     string  failed logins of a name, an address or both; expires
--   audit               list    what was done to the deployment: pauses, resumes and erasures
--   trimmed:{status}    string  the time up to which retention has trimmed the jobs in that status
--   reasons             set     the reasons that workers' policies offer
--   backstop            string  present while the slow re-send of wake-ups is resting

local FORMAT = 1
local DAY = 86400000
-- A queued job with a score from here on is a batch's, and has not been handed to the broker yet.
local UNFED = 1e15

local prefix = ARGV[1]
local arg = cjson.decode(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(kind, name)
  return prefix .. ':' .. kind .. (name and ':' .. name or '')
end

local function field(id, name)
  return redis.call('HGET', key('job', id), name)
end

local function set(id, ...)
  redis.call('HSET', key('job', id), 'updated_at', now, ...)
end

local function record(id)
  return redis.call('HGETALL', key('job', id))
end

-- A record that a later release wrote is not this one's to change.
local function is_newer(id)
  return tonumber(field(id, 'format') or 0) > FORMAT
end

local function log(id, event)
  if event then
    event.at = now
    redis.call('RPUSH', key('events', id), cjson.encode(event))
  end
end

local function assignee(id)
  if tonumber(redis.call('ZSCORE', key('assignments'), id) or 0) > now then
    return redis.call('HGET', key('assignees'), id)
  end
end

local function unassign(id)
  redis.call('ZREM', key('assignments'), id)
  redis.call('HDEL', key('assignees'), id)
end

-- One index for each combination of filters, so that no page of the human queue has to scan.
local function queue_indexes(entry)
  local indexes = {}
  for _, reason in ipairs({'*', entry.reason}) do
    for _, language in ipairs({'*', entry.language}) do
      for _, money in ipairs({'*', entry.money_moved}) do
        indexes[#indexes + 1] = key('queue', reason .. ':' .. language .. ':' .. money)
      end
    end
  end
  return indexes
end

-- A record that cannot be read is listed all the same.
local function enqueue(id, at, escalation, progress)
  local function decoded(json)
    local read, value = pcall(cjson.decode, json)
    return read and type(value) == 'table' and value or {}
  end
  local function text(from, name)
    return type(from) == 'table' and type(from[name]) == 'string' and from[name] or nil
  end
  escalation, progress = decoded(escalation), decoded(progress)
  local reason = text(escalation, 'reason') or 'internal_error'
  local entry = {
    at = at, reason = reason, urgent = escalation.urgent == true or reason == 'sensitive',
    money_moved = text(escalation, 'money_moved') or 'unknown',
    language = (text(progress, 'locale') or ''):lower():match('^%a+') or 'und',
    amount = text(escalation, 'amount'), currency = text(escalation, 'currency'),
    order_id = text(progress.order, 'id'),
  }
  local score = string.format('%.0f', at + (entry.urgent and 0 or 1e14))
  for _, name in ipairs(queue_indexes(entry)) do redis.call('ZADD', name, score, id) end
  redis.call('HSET', key('queue_entries'), id, cjson.encode(entry))
  redis.call('SADD', key('queue_languages'), entry.language)
end

local function dequeue(id)
  local entry = redis.call('HGET', key('queue_entries'), id)
  for _, name in ipairs(queue_indexes(cjson.decode(entry or '{}'))) do redis.call('ZREM', name, id) end
  redis.call('HDEL', key('queue_entries'), id)
  unassign(id)
end

local function audit(event)
  event.at = now
  redis.call('RPUSH', key('audit'), cjson.encode(event))
end

-- `revision` counts these moves, so that a reviewer acts only on the state that they read.
local function move(id, status, score)
  local before = field(id, 'status')
  if before then redis.call('ZREM', key('status', before), id) end
  redis.call('ZADD', key('status', status), score or now, id)
  if before == 'escalated' then dequeue(id) end
  if status == 'escalated' then
    enqueue(id, now, arg.escalation or field(id, 'escalation'), arg.progress or field(id, 'progress'))
  end
  local batch = field(id, 'batch')
  if batch then
    if before then redis.call('HINCRBY', key('batch', batch), before, -1) end
    redis.call('HINCRBY', key('batch', batch), status, 1)
  end
  redis.call('HINCRBY', key('job', id), 'revision', 1)
  set(id, 'status', status)
  if status ~= 'running' then redis.call('HDEL', key('job', id), 'token', 'worker') end
  local gate = field(id, 'gate')
  if gate then
    redis.call('ZREM', key('parked', gate), id)
    redis.call('HDEL', key('job', id), 'gate')
  end
end

local function index(id, order, customer)
  if order then redis.call('SADD', key('order_jobs', order), id) end
  if customer then redis.call('SADD', key('customer_jobs', customer), id) end
end

local function delivery_id(id, op)
  return 'msg_' .. redis.sha1hex(cjson.encode({prefix, id, op})):sub(1, 24)
end

-- Puts a webhook in the outbox, if the job has just come to rest. Call it after the job's last change.
local function announce(id, wanted)
  local status = field(id, 'status')
  if status ~= 'done' and status ~= 'escalated' and status ~= 'cancelled' then return end
  -- Only workers know whether webhooks are set up. Until one has said, anyone else takes it that they are.
  local fleet = redis.call('HGET', key('fleet'), 'webhooks')
  if not (wanted or fleet == '1' or (wanted == nil and not fleet)) then return end
  local delivery = delivery_id(id, arg.op)
  redis.call('HSET', key('delivery', delivery), 'job', id, 'record', cjson.encode(record(id)))
  redis.call('ZADD', key('outbox'), now, delivery)
end

local function book_is_stale()
  return (redis.call('HGET', key('book', arg.order), 'version') or '0') ~= arg.version
end

local function write_book()
  redis.call('HSET', key('book', arg.order), 'format', FORMAT, 'version', arg.next_version, 'entries', arg.entries)
end

local function shut(gate, ...)
  redis.call('HSET', key('gate', gate), ...)
  redis.call('HSETNX', key('gate', gate), 'since', now)
  redis.call('SADD', key('gates'), gate)
end

-- The first of the named pauses that is on, and its cause.
local function paused(...)
  for _, gate in ipairs({...}) do
    local cause = redis.call('HGET', key('gate', gate), 'cause')
    if cause then return {'shut', gate, cause} end
  end
end

-- For a worker that has not asked `admit`: it must, if the gate has any failure on record.
local function troubled(gate)
  if gate and redis.call('EXISTS', key('gate', gate)) == 1 then return {'troubled'} end
end

-- Adds to today's spending if it fits the fleet's budget, and returns the day. A budget can pass 2^53
-- picodollars, so the sums are compared as digits.
local function spend(cost, budget)
  local day = math.floor(now / DAY)
  redis.call('INCRBY', key('spend', day), cost)
  local total = redis.call('GET', key('spend', day))
  if budget and (#total > #budget or (#total == #budget and total > budget)) then
    redis.call('DECRBY', key('spend', day), cost)
    return nil
  end
  return day
end

local function respend(day, estimate, cost)
  redis.call('DECRBY', key('spend', day), estimate)
  redis.call('INCRBY', key('spend', day), cost)
end

-- Replaces an attempt's estimate with what it cost.
local function settle(call)
  local job, ledger = key('job', arg.id), key('ledger', arg.id)
  local row = cjson.decode(redis.call('HGET', ledger, call.attempt) or '{}')
  if row.state ~= 'estimated' or is_newer(arg.id) then return end
  for name, truth in pairs({spent = {row.cost, call.cost}, tokens = {row.tokens, call.tokens}}) do
    if truth[1] ~= '0' then redis.call('HINCRBY', job, name, '-' .. truth[1]) end
    redis.call('HINCRBY', job, name, truth[2])
  end
  respend(row.day, row.cost, call.cost)
  row.state, row.cost, row.tokens, row.usage = call.state, call.cost, call.tokens, call.usage
  redis.call('HSET', ledger, call.attempt, cjson.encode(row))
end

-- A worker's write is `fence()`, its own work, then `commit()`. Besides the script's own arguments it has
-- id, token, op and event, and carries what the worker has staged: progress, earlier_events, settlement.

local function with_totals(word)
  local spent, tokens = unpack(redis.call('HMGET', key('job', arg.id), 'spent', 'tokens'))
  return {word, spent or '0', tokens or '0'}
end

-- The answer for a writer that must not go on: one that lost its lease, or one whose write went through
-- already and is being repeated because the reply was lost. A late model reply is the truth all the same.
local function fence()
  if arg.settlement then settle(arg.settlement) end
  local op, token = unpack(redis.call('HMGET', key('job', arg.id), 'op', 'token'))
  if op == arg.op then return with_totals('ok') end
  if token ~= arg.token then return {'fenced'} end
end

local function commit()
  if arg.progress then set(arg.id, 'op', arg.op, 'progress', arg.progress) else set(arg.id, 'op', arg.op) end
  for _, event in ipairs(arg.earlier_events or {}) do log(arg.id, event) end
  log(arg.id, arg.event)
  return with_totals('ok')
end
