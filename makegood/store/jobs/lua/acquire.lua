-- Gives a queued job to one worker, under a lease and a fencing token.
-- A `dry_run` worker makes a dry run of a job that has not begun, unless a live worker is there to run it.
-- arg: id, token, worker, lease_ms, dry_run, lane (the live one)
-- keys: job, events, status:*, workers, turns, line, the lane
-- answers: ok with the time and the record, refused and why, or for_a_live_worker. Event: started
-- include: moves turns workers

local id = arg.id
if field(id, 'token') ~= arg.token then
  if is_newer(id) then return {'refused', 'in a newer format'} end
  if not may_move(id, 'started') then return {'refused', field(id, 'status') or 'unknown'} end
  local turns_dry = arg.dry_run and field(id, 'dry_run') == '0' and not field(id, 'progress')
  if arg.dry_run and field(id, 'dry_run') == '0' and kinds_of_worker() then return {'for_a_live_worker'} end

  -- A full Redis refuses this write, though it would allow the move. Started, the job could save nothing.
  set(id, 'token', arg.token, 'worker', arg.worker, 'writes', 0)
  move(id, 'started', now + arg.lease_ms)
  if turns_dry then set(id, 'dry_run', 1) end
  -- A job that only looks whether its wait is over would fill the audit trail.
  if not field(id, 'waiting_for') then log(id, {type = 'started', by = arg.worker}) end
  fill_live_lane(arg.lane)
end
return {'ok', now, record(id)}
