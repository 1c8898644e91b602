-- Gives up an intent that surely paid nothing, and frees its share of the book and the limits.
-- arg: book, reference, customer, currency, day, amount
-- keys: job, events, book, customer, payouts
-- answers: as `fence` does, or stale. Event: intent_withdrawn
-- include: fence book

local refusal = fence()
if refusal then return refusal end
if book_is_stale() then return {'stale'} end

-- An adopted refund was never counted.
if arg.customer and redis.call('ZREM', key('customer', arg.customer), arg.reference) == 1 then
  redis.call('HINCRBY', key('payouts', arg.day), arg.currency, '-' .. arg.amount)
end
write_book()
return commit()
