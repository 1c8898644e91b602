-- Saves the intent to pay. Two jobs on one order meet here: the book must be the one that the decision
-- was made on, and the limits must hold. Sums are minor units, below 2^53.
-- arg: book, reference, currency, day, amount, daily_limit, customer, customer_limit, customer_days
-- keys: job, events, book, spellings, customer, payouts, gate:pause-*
-- answers: as `fence` does; shut, stale, customer_limit or daily_limit. Event: intent
-- include: fence gates book

local refusal = fence() or paused('pause-all', 'pause-payouts')
if refusal then return refusal end
if book_is_stale() then return {'stale'} end

local customer, window = key('customer', arg.customer), arg.customer_days * DAY
if arg.customer_limit and redis.call('ZCOUNT', customer, now - window, '+inf') >= arg.customer_limit then
  return {'customer_limit'}
end

local payouts = key('payouts', arg.day)
local paid_today = tonumber(redis.call('HGET', payouts, arg.currency) or 0)
if arg.daily_limit and paid_today + tonumber(arg.amount) > tonumber(arg.daily_limit) then
  return {'daily_limit'}
end

redis.call('HINCRBY', payouts, arg.currency, arg.amount)
redis.call('ZREMRANGEBYSCORE', customer, '-inf', now - window)
redis.call('ZADD', customer, now, arg.reference)
redis.call('PEXPIRE', customer, window)
write_book()
return commit()
