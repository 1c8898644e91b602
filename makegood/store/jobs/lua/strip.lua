-- Cuts a job down to its permanent record, if it is still as it was read. Whoever read it before, worker
-- or reviewer, can no longer write to it, and so cannot put the text back.
-- arg: id, revision, last_op, why (erased or trimmed), by, keep (field names), rewritten (field -> value),
--      drop_events (types, as keys), drop_ledger
-- keys: job, events, ledger, snapshot, status:*, typed, letter*, mail*
-- answers: ok or stale. Event: erased or trimmed
-- include: moves letters full

local id, job, events = arg.id, key('job', arg.id), key('events', arg.id)
local last_op = field(id, 'op') or ''
if last_op ~= arg.last_op or tonumber(field(id, 'revision')) ~= arg.revision then return {'stale'} end
-- Retention comes back for it. Erasure does not wait, and the mail is never sent.
if arg.why == 'trimmed' and has_waiting_letter(id) then return {'stale'} end

even_if_full()
delete_letters(id)
if field(id, 'status') == 'running' then move(id, 'requeued') end
redis.call('HINCRBY', job, 'revision', 1)

local kept = {}
for _, name in ipairs(arg.keep) do kept[name] = true end
for _, name in ipairs(redis.call('HKEYS', job)) do
  if not kept[name] then redis.call('HDEL', job, name) end
end
for name, value in pairs(arg.rewritten) do redis.call('HSET', job, name, value) end
redis.call('HSET', job, arg.why .. '_at', now)
redis.call('DEL', key('snapshot', id))

local lines = redis.call('LRANGE', events, 0, -1)
redis.call('DEL', events)
for _, line in ipairs(lines) do
  local event = cjson.decode(line)
  if not arg.drop_events[event.type] then
    -- This one detail is a delivery's id, which tells a reviewer that the reply was handed over.
    local detail = event.type == 'webhook_delivered' and event.detail or nil
    redis.call('RPUSH', events, cjson.encode({at = event.at, type = event.type, by = event.by, detail = detail}))
  end
end
log(id, {type = arg.why, by = arg.by})

redis.call('DEL', key('typed', 'case:' .. id))
if arg.drop_ledger then redis.call('DEL', key('ledger', id)) end
return {'ok'}
