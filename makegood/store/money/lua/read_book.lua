-- Reads an order's book, and which ids that are spelt much like its own have books.
-- arg: book
-- keys: book, spellings
-- answers: ok with the version, the entries and those ids; or newer
-- include: book

local format, entries = unpack(redis.call('HMGET', key('book', arg.book.key), 'format', 'entries'))
if tonumber(format or 0) > FORMAT then return {'newer'} end
return {'ok', book_version(), entries or '[]', redis.call('SMEMBERS', key('spellings', arg.book.spelling))}
