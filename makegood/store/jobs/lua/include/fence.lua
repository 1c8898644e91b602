-- A worker's write is `fence()`, its own work, then `commit()`. Besides the script's own arguments it has
-- id, token, op and number, and carries what the worker has staged: progress, events, settlement.
-- include: record spend

local function with_totals(word)
  local spent, tokens = unpack(redis.call('HMGET', key('job', arg.id), 'spent', 'tokens'))
  return {word, spent or '0', tokens or '0'}
end

-- The answer for a writer that must not go on: one that lost its lease, or one whose write went through
-- already and is being repeated because the reply was lost. A late model reply is the truth all the same.
local function fence()
  if arg.settlement then settle(arg.settlement) end
  local op, token, number = unpack(redis.call('HMGET', key('job', arg.id), 'op', 'token', 'writes'))
  if op == arg.op then return with_totals('ok') end
  -- A copy that timed out on its way can arrive after the lease's later writes.
  if token ~= arg.token or arg.number < tonumber(number) then return {'fenced'} end
end

local function commit(word)
  if arg.progress then store_progress(arg.id, arg.progress) end
  set(arg.id, 'op', arg.op, 'writes', arg.number)
  for _, event in ipairs(arg.events or {}) do log(arg.id, event) end
  return with_totals(word or 'ok')
end
