-- Reads an order's book, and which ids that are spelt much like its own have books.
-- arg: book
-- keys: book, spellings
-- answers: ok with the version, the entries, a reviewer's choice and those ids; or newer
-- include: book

local format, entries, choice = unpack(redis.call('HMGET', key('book', arg.book.key), 'format', 'entries', 'reviewers_choice'))
if tonumber(format or 0) > FORMAT then return {'newer'} end
local lookalikes = redis.call('SMEMBERS', key('spellings', arg.book.spelling))
return {'ok', book_version(), entries or '[]', choice or '', lookalikes}
