-- Sets a call's worst case aside, if it fits under the job's cap and the fleet's budget.
-- Until it is settled, it counts as spent.
-- arg: id, token, op (also names the attempt), cap, cost, tokens, step, model, budget, recheck_ms
-- keys: job, ledger, spend, gate:budget

local refusal = fence()
if refusal then return refusal end

-- Exact, as caps stay below 2^53 picodollars.
if tonumber(field(arg.id, 'spent') or 0) + tonumber(arg.cost) > tonumber(arg.cap) then
  return {'over_cap'}
end

local day = spend(arg.cost, arg.budget)
if not day then
  local cause = "today's model budget is used up"
  shut('budget', 'cause', cause, 'next_trial', now + arg.recheck_ms)
  return {'shut', 'budget', cause}
end
redis.call('DEL', key('gate', 'budget'))

local ledger = key('ledger', arg.id)
redis.call('HSET', ledger, arg.op, cjson.encode({
  number = redis.call('HLEN', ledger) + 1, at = now, step = arg.step, model = arg.model,
  state = 'estimated', cost = arg.cost, tokens = arg.tokens, day = day,
}))
redis.call('HINCRBY', key('job', arg.id), 'spent', arg.cost)
redis.call('HINCRBY', key('job', arg.id), 'tokens', arg.tokens)
return commit()
