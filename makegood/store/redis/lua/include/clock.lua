-- Times are milliseconds by Redis's clock, so that hosts need not agree.

local DAY = 86400000
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
