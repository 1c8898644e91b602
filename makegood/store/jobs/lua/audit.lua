-- Records something that was done to the deployment, rather than to one job.
-- arg: event
-- keys: audit

audit(arg.event)
return {'ok'}
