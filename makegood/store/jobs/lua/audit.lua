-- Records something that was done to the deployment, rather than to one job.
-- arg: event
-- keys: audit
-- answers: ok
-- include: trail full

even_if_full()
audit(arg.event)
return {'ok'}
