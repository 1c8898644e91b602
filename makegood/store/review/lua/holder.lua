-- Says which other reviewer has taken a job, if one has.
-- arg: id, reviewer
-- keys: assignments, assignees
-- answers: ok and that reviewer, or nobody
-- include: assignments

return {'ok', held_by_another(arg.id, arg.reviewer) or false}
