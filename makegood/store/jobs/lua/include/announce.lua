-- Puts webhooks in the outbox.
-- include: record

local function delivery_id(id, op)
  return 'msg_' .. redis.sha1hex(cjson.encode({prefix, id, op})):sub(1, 24)
end

-- Puts a webhook in the outbox, if the job has just come to rest. Call it after the job's last change.
local function announce(id, wanted)
  if not AT_REST[field(id, 'status')] then return end
  -- Only workers know whether webhooks are set up. Until one has said, anyone else takes it that they are.
  local fleet = redis.call('HGET', key('fleet'), 'webhooks')
  if not (wanted or fleet == '1' or (wanted == nil and not fleet)) then return end
  local delivery = delivery_id(id, arg.op)
  redis.call('HSET', key('delivery', delivery), 'job', id, 'record', cjson.encode(record(id)))
  redis.call('ZADD', key('outbox'), now, delivery)
end
