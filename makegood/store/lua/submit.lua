-- Accepts a job, once.
-- arg: id, request, fingerprint, producer, dry_run
-- keys: job, events, ledger, jobs, sequence, status:*

local id = arg.id
local status = field(id, 'status')
if status then
  if is_newer(id) then return {'newer'} end
  -- A dry run never blocks the real job.
  local takes_over = field(id, 'dry_run') == '1' and not arg.dry_run
  if not takes_over then
    local same = field(id, 'fingerprint') == arg.fingerprint and field(id, 'producer') == arg.producer
    return same and {'same', record(id)} or {'conflict'}
  end
  -- Out of its old status and any gate, before the record that names them goes.
  move(id, 'queued')
  redis.call('DEL', key('job', id), key('events', id), key('ledger', id))
end

set(id, 'format', FORMAT, 'request', arg.request, 'fingerprint', arg.fingerprint, 'producer', arg.producer,
  'dry_run', arg.dry_run and 1 or 0, 'accepted_at', now)
move(id, 'queued')
redis.call('ZADD', key('jobs'), redis.call('INCR', key('sequence')), id)
log(id, {type = 'accepted', by = arg.producer})
return {'new', record(id)}
