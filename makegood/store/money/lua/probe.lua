-- Reserves a probe's worst case from the fleet's budget, or with `day`, corrects that estimate.
-- arg: cost, budget, day, estimate, op
-- keys: spend, probe
-- answers: ok and the day, or over_budget
-- include: spend

if arg.day then
  if redis.call('SET', key('probe', arg.op), 1, 'NX', 'PX', DAY) then respend(arg.day, arg.estimate, arg.cost) end
  return {'ok'}
end
local day = spend(arg.cost, arg.budget)
return day and {'ok', day} or {'over_budget'}
