-- An order's book. arg.book has: key, spelling, and for a write, version, next_version and entries.

-- A book that is not begun yet has a version too, which changes when one is begun under another spelling.
local function book_version()
  local stored = redis.call('HGET', key('book', arg.book.key), 'version')
  return tonumber(stored) or 0 - redis.call('SCARD', key('spellings', arg.book.spelling))
end

local function book_is_stale()
  return book_version() ~= tonumber(arg.book.version)
end

local function write_book()
  local book = arg.book
  redis.call('HSET', key('book', book.key), 'format', FORMAT, 'version', book.next_version, 'entries', book.entries)
  redis.call('SADD', key('spellings', book.spelling), book.key)
end
