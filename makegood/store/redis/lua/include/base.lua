-- Stands before every script. A script's one argument is a JSON object, `arg`, in which sums are strings of digits.

local prefix = ARGV[1]
local arg = cjson.decode(ARGV[2])

local function key(kind, name)
  return prefix .. ':' .. kind .. (name and ':' .. name or '')
end
