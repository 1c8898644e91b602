-- Stands before every script. A script's one argument is a JSON object, `arg`.
-- Times are milliseconds by Redis's clock. Sums are strings of digits.
--
-- Every key, under the deployment's prefix:
--   job:{id}            hash    the record: request, status, progress, lease, spending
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
--   gate:{name}         hash    a breaker or a pause; shut while it has a `cause`
--   parked:{name}       zset    the waiting jobs that a gate holds, by how long
--   gates               set     the gates that are shut or hold jobs
--   lessons             hash    id -> a lesson for the writer, on or withdrawn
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

-- `revision` counts these moves, so that a reviewer acts only on the state that they read.
local function move(id, status, score)
  local before = field(id, 'status')
  if before then redis.call('ZREM', key('status', before), id) end
  redis.call('ZADD', key('status', status), score or now, id)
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

-- Puts a webhook in the outbox, if the job has just come to rest. Call it after the job's last change.
local function announce(id, wanted)
  local status = field(id, 'status')
  if status ~= 'done' and status ~= 'escalated' and status ~= 'cancelled' then return end
  if not (wanted or redis.call('HGET', key('fleet'), 'webhooks') == '1') then return end
  local delivery = 'msg_' .. redis.sha1hex(cjson.encode({prefix, id, arg.op})):sub(1, 24)
  redis.call('HSET', key('delivery', delivery), 'job', id, 'record', cjson.encode(record(id)))
  redis.call('ZADD', key('outbox'), now, delivery)
end

-- The answer for a writer that must not go on: one that lost its lease, or one whose write went
-- through already and is being repeated because the reply was lost.
local function fence()
  if field(arg.id, 'op') == arg.op then return {'ok'} end
  if field(arg.id, 'token') ~= arg.token then return {'fenced'} end
end

local function commit()
  set(arg.id, 'op', arg.op)
  if arg.progress then set(arg.id, 'progress', arg.progress) end
  log(arg.id, arg.event)
  return {'ok'}
end

local function book_is_stale()
  return tonumber(redis.call('HGET', key('book', arg.order), 'version') or 0) ~= arg.version
end

local function write_book()
  redis.call('HSET', key('book', arg.order), 'format', FORMAT, 'version', arg.version + 1, 'entries', arg.entries)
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
