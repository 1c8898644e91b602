-- Which reviewer has taken an escalated job.
-- include: clock

local function assignee(id)
  if tonumber(redis.call('ZSCORE', key('assignments'), id) or 0) > now then
    return redis.call('HGET', key('assignees'), id)
  end
end

local function held_by_another(id, reviewer)
  local holder = assignee(id)
  return holder ~= reviewer and holder
end

local function unassign(id)
  redis.call('ZREM', key('assignments'), id)
  redis.call('HDEL', key('assignees'), id)
end
