-- Sends wake-ups to the live lane, each in its producer's turn. A repeat wakes a job twice, which is harmless.
-- arg: lane, wake_ups (pairs of a job's id and its message)
-- keys: job, status:queued, turns, line, the lane
-- answers: ok
-- include: turns

for _, wake_up in ipairs(arg.wake_ups) do offer(arg.lane, unpack(wake_up)) end
return {'ok'}
