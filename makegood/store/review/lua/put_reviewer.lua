-- Stores a reviewer's password hash, role or both in one step, so that a new agent is never a lead.
-- With no `role`, a known reviewer keeps theirs and a new one is a lead.
-- arg: name, hash, role, replace
-- keys: reviewers, roles
-- answers: ok, taken, or unknown if there is neither a hash nor such a reviewer

local known = redis.call('HGET', key('reviewers'), arg.name)
if not (known or arg.hash) then return {'unknown'} end
if known and not arg.replace and known ~= arg.hash then return {'taken'} end

if arg.hash then redis.call('HSET', key('reviewers'), arg.name, arg.hash) end
if arg.role then
  redis.call('HSET', key('roles'), arg.name, arg.role)
elseif not known then
  redis.call('HDEL', key('roles'), arg.name)
end
return {'ok'}
