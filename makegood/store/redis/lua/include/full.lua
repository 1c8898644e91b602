-- For the few scripts that must work on a full Redis.

-- Redis refuses a script for lack of memory only at its first write, and never refuses a deletion.
local function even_if_full()
  redis.call('DEL', key('writable'))
end
