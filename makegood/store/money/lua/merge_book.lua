-- Stores what a read or a payment added to an order's book. That needs no fence, as it records only facts.
-- With a token, it is a worker's write as well.
-- arg: book
-- keys: book, job, events
-- answers: ok or stale; to a worker, as `fence` does
-- include: fence book

local refusal = arg.token and fence()
if refusal and refusal[1] == 'ok' then return refusal end
if book_is_stale() then return {'stale'} end
write_book()
return refusal or arg.token and commit() or {'ok'}
