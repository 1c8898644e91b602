-- Sets a call's worst case aside, if it fits under the cap. Until it is settled, it counts as spent.
-- arg: id, token, op (also names the attempt), cap, cost, tokens, step, model
-- keys: job, ledger

local refusal = fence()
if refusal then return refusal end

-- Exact, as caps stay below 2^53 picodollars.
if tonumber(field(arg.id, 'spent') or 0) + tonumber(arg.cost) > tonumber(arg.cap) then
  return {'over_cap'}
end

local ledger = key('ledger', arg.id)
redis.call('HSET', ledger, arg.op, cjson.encode({
  number = redis.call('HLEN', ledger) + 1, at = now, step = arg.step, model = arg.model,
  state = 'estimated', cost = arg.cost, tokens = arg.tokens,
}))
redis.call('HINCRBY', key('job', arg.id), 'spent', arg.cost)
redis.call('HINCRBY', key('job', arg.id), 'tokens', arg.tokens)
return commit()
