-- Stores what the worker has staged. `before_call`, it also asks whether a free call may be made.
-- arg: gate, before_call
-- keys: job, events, ledger, spend, gate
-- answers: as `fence` and `admit` do
-- include: fence gates

local refusal, passage = fence(), 'ok'
if not refusal and arg.before_call then refusal, passage = admit(arg.gate) end
return refusal or arg.progress and commit(passage) or with_totals(passage)
