-- Records that a refund is about to be sent. Once `pause` has returned, no job gets past here.
-- arg: id, token, op, progress, event
-- keys: job, events, gate:pause-all, gate:pause-payouts

return fence() or paused('pause-all', 'pause-payouts') or commit()
