-- Replaces an attempt's estimate with what it cost. There is no fence: a late reply is still the truth.
-- arg: id, attempt, state (settled or unbilled), cost, tokens, usage
-- keys: job, ledger, spend

local job, ledger = key('job', arg.id), key('ledger', arg.id)
local stored = redis.call('HGET', ledger, arg.attempt)
if not stored or is_newer(arg.id) then return {'ok'} end

local row = cjson.decode(stored)
if row.state == 'estimated' then
  for name, truth in pairs({spent = {row.cost, arg.cost}, tokens = {row.tokens, arg.tokens}}) do
    if truth[1] ~= '0' then redis.call('HINCRBY', job, name, '-' .. truth[1]) end
    redis.call('HINCRBY', job, name, truth[2])
  end
  respend(row.day, row.cost, arg.cost)
  row.state, row.cost, row.tokens, row.usage = arg.state, arg.cost, arg.tokens, arg.usage
  redis.call('HSET', ledger, arg.attempt, cjson.encode(row))
end
return {'ok'}
