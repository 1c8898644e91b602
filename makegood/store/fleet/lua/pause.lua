-- Shuts a gate that has no trials, so that only `resume` opens it.
-- arg: gate, cause, by
-- keys: gate, gates, audit
-- answers: ok. Event: paused
-- include: gates trail full

even_if_full()
shut(arg.gate, 'cause', arg.cause)
audit({type = 'paused', detail = arg.gate, by = arg.by})
return {'ok'}
