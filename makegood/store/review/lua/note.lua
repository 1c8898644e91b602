-- Adds an internal note to a job's audit trail, unless it repeats the last line. The revision stays.
-- arg: id, event
-- keys: job, events
-- answers: ok or gone
-- include: record

if not field(arg.id, 'status') then return {'gone'} end
local last = cjson.decode(redis.call('LINDEX', key('events', arg.id), -1) or '{}')
if last.type ~= arg.event.type or last.by ~= arg.event.by or last.detail ~= arg.event.detail then
  log(arg.id, arg.event)
end
return {'ok'}
