-- A job's hash, its audit trail and its indexes.
-- include: clock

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

local function index(id, order, customer)
  if order then redis.call('SADD', key('order_jobs', order), id) end
  if customer then redis.call('SADD', key('customer_jobs', customer), id) end
end

-- A job keeps the format of its request until it has progress, so that older workers can still start it.
local function store_progress(id, progress)
  set(id, 'format', FORMAT, 'progress', progress)
end
