-- Shuts a gate that has no trials, so that only `resume` opens it.
-- arg: gate, cause
-- keys: gate, gates

shut(arg.gate, 'cause', arg.cause)
return {'ok'}
