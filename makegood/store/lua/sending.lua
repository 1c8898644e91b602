-- Records that a refund is about to be sent. Once `pause` has returned, no job gets past here.
-- arg: gate, if the worker took it for open without asking
-- keys: job, events, gate, gate:pause-all, gate:pause-payouts

return fence() or first_shut('pause-all', 'pause-payouts', arg.gate) or commit()
