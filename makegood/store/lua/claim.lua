-- Gives a queued job to one worker, under a lease and a fencing token.
-- arg: id, token, worker, lease_ms
-- keys: job, events, status:queued, status:running

local id = arg.id
if field(id, 'token') ~= arg.token then
  local status = field(id, 'status')
  if status ~= 'queued' then return {'refused', status or 'unknown'} end
  move(id, 'running', now + arg.lease_ms)
  set(id, 'token', arg.token, 'worker', arg.worker)
  log(id, {type = 'started', by = arg.worker})
end
return {'ok', now, record(id)}
