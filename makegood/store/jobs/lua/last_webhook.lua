-- Answers with the id of the webhook for a job's last change, and whether it is pending or was given up.
-- arg: id
-- keys: job, outbox, outbox_failed
-- answers: pending, given_up or none, and that id
-- include: announce

local delivery = delivery_id(arg.id, field(arg.id, 'op') or '')
if redis.call('ZSCORE', key('outbox'), delivery) then return {'pending', delivery} end
if redis.call('ZSCORE', key('outbox_failed'), delivery) then return {'given_up', delivery} end
return {'none', delivery}
