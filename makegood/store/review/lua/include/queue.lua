-- The human queue's indexes.
-- include: assignments

-- One index for each combination of filters, so that no page of the human queue has to scan.
local function queue_indexes(entry)
  local indexes = {}
  for _, reason in ipairs({'*', entry.reason}) do
    for _, language in ipairs({'*', entry.language}) do
      for _, money in ipairs({'*', entry.money_moved}) do
        indexes[#indexes + 1] = key('queue', reason .. ':' .. language .. ':' .. money)
      end
    end
  end
  return indexes
end

-- `band` is added to the time, and sorts urgent cases before the others.
local function enqueue(id, entry, band)
  entry.at = entry.at or now
  local score = string.format('%.0f', entry.at + band)
  for _, name in ipairs(queue_indexes(entry)) do redis.call('ZADD', name, score, id) end
  redis.call('HSET', key('queue_entries'), id, cjson.encode(entry))
  if entry.money_moved ~= 'no' then redis.call('HDEL', key('referrals'), id) end
  redis.call('SADD', key('queue_languages'), entry.language)
end

local function dequeue(id, keeps_assignee)
  local entry = redis.call('HGET', key('queue_entries'), id)
  for _, name in ipairs(queue_indexes(cjson.decode(entry or '{}'))) do redis.call('ZREM', name, id) end
  redis.call('HDEL', key('queue_entries'), id)
  if not keeps_assignee then unassign(id) end
end
