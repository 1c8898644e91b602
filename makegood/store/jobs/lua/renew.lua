-- Extends every lease that a process still holds.
-- arg: leases (job id -> token), lease_ms
-- keys: job, status:running
-- answers: ok
-- include: record

for id, token in pairs(arg.leases) do
  if field(id, 'token') == token then
    redis.call('ZADD', key('status', 'running'), 'XX', now + arg.lease_ms, id)
  end
end
return {'ok'}
