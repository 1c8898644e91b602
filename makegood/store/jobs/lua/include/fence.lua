-- A worker's write is `fence()`, its own work, then `commit()`. Besides the script's own arguments it has
-- id, token, op and number, and carries what the worker has staged: progress, events, settlement,
-- snapshot.
-- include: record spend

local function with_totals(word)
  local spent, tokens = unpack(redis.call('HMGET', key('job', arg.id), 'spent', 'tokens'))
  return {word, spent or '0', tokens or '0'}
end

-- With the customer's count of refunds. In `intend`, that is the very count that their limit is held against.
local function keep_snapshot(kept)
  local refunds = redis.call('ZCOUNT', key('customer', kept.customer), now - kept.customer_days * DAY, '+inf')
  redis.call('HSET', key('snapshot', arg.id), 'at', now, 'text', kept.text, 'customer', kept.customer, 'refunds', refunds)
end

-- The answer for a writer that must not go on: one that lost its lease, or one whose write went through
-- already and is being repeated because the reply was lost. A late model reply is the truth all the same.
local function fence()
  if arg.settlement then settle(arg.settlement) end
  local op, token, number = unpack(redis.call('HMGET', key('job', arg.id), 'op', 'token', 'writes'))
  if op == arg.op then return with_totals('ok') end
  -- A copy that timed out on its way can arrive after the lease's later writes.
  if token ~= arg.token or arg.number < tonumber(number) then return {'fenced'} end
  if arg.snapshot then keep_snapshot(arg.snapshot) end
end

local function commit(word)
  if arg.progress then store_progress(arg.id, arg.progress) end
  set(arg.id, 'op', arg.op, 'writes', arg.number)
  for _, event in ipairs(arg.events or {}) do log(arg.id, event) end
  return with_totals(word or 'ok')
end
