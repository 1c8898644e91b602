-- Records that a refund is about to be sent, if the order's book is still the one that showed it owed.
-- Once `pause` has returned, no job gets past here.
-- arg: order, version, gate
-- keys: job, events, book, gate, gate:pause-all, gate:pause-payouts

local refusal = fence() or paused('pause-all', 'pause-payouts') or troubled(arg.gate)
if refusal then return refusal end
if book_is_stale() then return {'stale'} end
return commit()
