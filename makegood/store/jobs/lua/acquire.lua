-- Gives a queued job to one worker, under a lease and a fencing token.
-- A `dry_run` worker makes a dry run of a job that has not begun, unless a live worker is there to run it.
-- arg: id, token, worker, lease_ms, dry_run
-- keys: job, events, status:*, workers
-- answers: ok with the time and the record, refused and why, or for_a_live_worker. Event: started
-- include: moves workers

local id = arg.id
if field(id, 'token') ~= arg.token then
  if is_newer(id) then return {'refused', 'in a newer format'} end
  if not may_move(id, 'started') then return {'refused', field(id, 'status') or 'unknown'} end
  local turns_dry = arg.dry_run and field(id, 'dry_run') == '0' and not field(id, 'progress')
  if arg.dry_run and field(id, 'dry_run') == '0' and kinds_of_worker() then return {'for_a_live_worker'} end

  move(id, 'started', now + arg.lease_ms)
  set(id, 'token', arg.token, 'worker', arg.worker, 'writes', 0)
  if turns_dry then set(id, 'dry_run', 1) end
  -- A job that only looks whether its wait is over would fill the audit trail.
  if not field(id, 'waiting_for') then log(id, {type = 'started', by = arg.worker}) end
end
return {'ok', now, record(id)}
