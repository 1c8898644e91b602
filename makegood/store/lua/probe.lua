-- Reserves a probe's worst case from the fleet's budget, or with `day`, corrects that estimate.
-- arg: cost, budget, day, estimate
-- keys: spend

if arg.day then
  respend(arg.day, arg.estimate, arg.cost)
  return {'ok'}
end
local day = spend(arg.cost, arg.budget)
return day and {'ok', day} or {'over_budget'}
