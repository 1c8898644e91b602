-- Gives a queued job to one worker, under a lease and a fencing token.
-- With `revision`, it reopens a job that is at rest instead, if the job is still as it was read.
-- With `dry_run`, a job that has not begun becomes a dry run.
-- It also answers what the run would otherwise ask first: see `Glance`.
-- arg: id, token, worker, lease_ms, dry_run, revision, gates
-- keys: job, events, status:*, gate, book, lessons

local id = arg.id
if field(id, 'token') ~= arg.token then
  if is_newer(id) then return {'refused', 'in a newer format'} end
  local status = field(id, 'status')
  local acquirable = status == 'queued'
  if arg.revision then acquirable = tonumber(field(id, 'revision')) == arg.revision end
  if not acquirable then return {'refused', status or 'unknown'} end

  move(id, 'running', now + arg.lease_ms)
  set(id, 'token', arg.token, 'worker', arg.worker)
  redis.call('HDEL', key('job', id), 'escalation')
  if arg.dry_run and not field(id, 'progress') then set(id, 'dry_run', 1) end
  -- A job that only looks whether its wait is over would fill the audit trail.
  if not field(id, 'waiting_for') then log(id, {type = 'started', by = arg.worker}) end
end

local gates = {key('gate', 'pause-all')}
for n, gate in ipairs(arg.gates) do gates[n + 1] = key('gate', gate) end
local read, request = pcall(cjson.decode, field(id, 'request'))
local order = read and type(request) == 'table' and type(request.order_id) == 'string' and request.order_id
local unbooked = order and redis.call('EXISTS', key('book', order)) == 0 and order
return {'ok', now, record(id), redis.call('EXISTS', unpack(gates)), unbooked, redis.call('EXISTS', key('lessons'))}
