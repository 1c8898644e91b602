-- Records that a refund is about to be sent, if the order's book is still the one that showed it owed.
-- Once `pause` has returned, no job gets past here.
-- arg: book, gate
-- keys: job, events, book, gate, gate:pause-all, gate:pause-payouts
-- answers: as `fence` and `admit` do, or stale. Event: refund_sent
-- include: fence gates book

local refusal = fence() or paused('pause-all', 'pause-payouts')
if refusal then return refusal end
if book_is_stale() then return {'stale'} end
local shut, passage = admit(arg.gate)
return shut or commit(passage)
