-- Saves what the worker has staged.
-- keys: job, events, ledger, spend

return fence() or commit()
