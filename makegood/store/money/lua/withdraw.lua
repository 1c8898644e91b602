-- Gives up an intent that surely paid nothing, and frees its share of the book and the limits.
-- arg: order, version, next_version, entries, reference, customer, currency, day, amount
-- keys: job, events, book, customer, payouts

local refusal = fence()
if refusal then return refusal end
if book_is_stale() then return {'stale'} end

-- An adopted refund may never have been counted.
if redis.call('ZREM', key('customer', arg.customer), arg.reference) == 1 then
  redis.call('HINCRBY', key('payouts', arg.day), arg.currency, '-' .. arg.amount)
end
write_book()
return commit()
