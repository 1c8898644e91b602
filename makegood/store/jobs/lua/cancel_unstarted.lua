-- Cancels those of the jobs that no worker has begun, and answers with the other ones that have not ended.
-- arg: op, ids, by
-- keys: job, events, status:*, batch, delivery, outbox
-- answers: ok, how many were cancelled, and those ids. Event: cancelled
-- include: moves announce

local cancelled, begun = 0, {}
for _, id in ipairs(arg.ids) do
  local status = not is_newer(id) and field(id, 'status')
  if status == 'queued' and not field(id, 'progress') then
    move(id, 'cancelled')
    log(id, {type = 'cancelled', detail = 'money_moved=no', by = arg.by})
    announce(id)
    cancelled = cancelled + 1
  elseif status and may_move(id, 'cancelled') then
    begun[#begun + 1] = id
  end
end
return {'ok', cancelled, begun}
