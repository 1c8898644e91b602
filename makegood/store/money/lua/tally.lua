-- Puts each job's counts in the days' tallies, in place of those that it had there before.
-- A job that has moved since it was read is passed over: it is counted when it next comes to rest.
-- arg: jobs (id, revision, counts as day -> name -> digits, or none), life_ms, status and up_to (a bookmark)
-- keys: job, tally, tallied, tally_marks
-- answers: ok

local function add(text, sign)
  for day, counts in pairs(cjson.decode(text or '{}')) do
    local tally = key('tally', day)
    -- Nothing is taken from a day that has expired.
    if sign == '' or redis.call('EXISTS', tally) == 1 then
      for name, by in pairs(counts) do
        if redis.call('HINCRBY', tally, name, sign .. by) == 0 then redis.call('HDEL', tally, name) end
      end
      redis.call('PEXPIREAT', tally, string.format('%d', day * 86400000 + arg.life_ms))
    end
  end
end

for _, job in ipairs(arg.jobs) do
  local tallied = key('tallied', job.id)
  if tonumber(redis.call('HGET', key('job', job.id), 'revision')) == job.revision then
    add(redis.call('GET', tallied) or nil, '-')
    add(job.counts, '')
    if job.counts then
      redis.call('SET', tallied, job.counts, 'PX', arg.life_ms)
    else
      redis.call('DEL', tallied)
    end
  end
end
if arg.status then redis.call('ZADD', key('tally_marks'), 'GT', arg.up_to, arg.status) end
return {'ok'}
