-- Which kinds of worker are there.
-- include: clock

-- Whether any pays for real, and whether any only makes dry runs.
local function kinds_of_worker()
  local live, dry = false, false
  for _, text in ipairs(redis.call('HVALS', key('workers'))) do
    local worker = cjson.decode(text)
    if worker.gone_at > now then
      if worker.dry_run then dry = true else live = true end
    end
  end
  return live, dry
end
