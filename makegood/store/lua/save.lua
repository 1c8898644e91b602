-- Saves a step's result.
-- arg: id, token, op, progress, event
-- keys: job, events

return fence() or commit()
