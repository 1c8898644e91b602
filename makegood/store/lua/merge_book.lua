-- Stores what a read of the order added to its book. It needs no fence, as it records only facts.
-- arg: order, version, entries
-- keys: book

if book_is_stale() then return {'stale'} end
write_book()
return {'ok'}
