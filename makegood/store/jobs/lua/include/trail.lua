-- The deployment's own audit trail.
-- include: clock

local function audit(event)
  event.at = now
  redis.call('RPUSH', key('audit'), cjson.encode(event))
end
