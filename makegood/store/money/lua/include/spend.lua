-- What the fleet and its jobs spend on models, in picodollars.
-- include: record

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

-- Replaces an attempt's estimate with what it cost. With no `state`, the cost is unknown and the estimate stays.
local function settle(call)
  local job, ledger = key('job', arg.id), key('ledger', arg.id)
  local row = cjson.decode(redis.call('HGET', ledger, call.attempt) or '{}')
  if row.state ~= 'estimated' or is_newer(arg.id) then return end
  row.request_id = call.request_id
  if call.state then
    for name, truth in pairs({spent = {row.cost, call.cost}, tokens = {row.tokens, call.tokens}}) do
      if truth[1] ~= '0' then redis.call('HINCRBY', job, name, '-' .. truth[1]) end
      redis.call('HINCRBY', job, name, truth[2])
    end
    respend(row.day, row.cost, call.cost)
    row.state, row.cost, row.tokens, row.usage = call.state, call.cost, call.tokens, call.usage
  end
  redis.call('HSET', ledger, call.attempt, cjson.encode(row))
end
