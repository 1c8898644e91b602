-- Sets a call's worst case aside, if it fits under the job's caps and the fleet's budget.
-- Until it is settled, it counts as spent. `op` also names the attempt.
-- arg: cost, cap, tokens, token_cap, step, model, budget, recheck_ms, gate
-- keys: job, ledger, spend, gate, gate:budget, gate:pause-all
-- answers: as `fence` and `admit` do; cost_cap or token_cap
-- include: fence gates

local refusal, passage = fence(), nil
if not refusal then refusal, passage = admit(arg.gate) end
if refusal then return refusal end

-- Exact, as caps stay below 2^53 picodollars.
local _, spent, tokens = unpack(with_totals('ok'))
if spent + arg.cost > tonumber(arg.cap) then return with_totals('cost_cap') end
if tokens + arg.tokens > arg.token_cap then return with_totals('token_cap') end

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
return commit(passage)
