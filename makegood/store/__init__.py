"""Jobs, books and ledgers in Redis. Every change is one Lua script, kept beside the Python that runs it.

Every key, under the deployment's prefix:

  job:{id}            hash    the record: request, status, progress, lease, spending;
                              with `erased_at` or `trimmed_at`, only what redaction.py keeps
  events:{id}         list    the job's audit trail
  ledger:{id}         hash    attempt -> one row per model call
  snapshot:{id}       hash    what the policy last decided on, when, and the customer's count of refunds;
                              erasure and retention delete it
  jobs                zset    every job id, by order of acceptance
  sequence            string  the last place given out in `jobs`
  status:{status}     zset    job ids by: last wake-up (queued), end of lease (running),
                              due time (waiting), or when they got there (the others)
  producer:{name}     zset    a producer's job ids, by their place in `jobs`
  order_jobs:{id}     set     the jobs about an order
  customer_jobs:{id}  set     the jobs of a customer
  thread:{digest}     zset    the job ids of one producer's thread, by their place in `jobs`
  batches             zset    batch names, by when they began
  batch:{name}        hash    status -> how many of the batch's jobs are in it
  batch_jobs:{name}   zset    a batch's job ids, by their place in `jobs`
  delivery:{id}       hash    a webhook: its type, the job's record at that moment, and its attempts
  outbox              zset    delivery ids, by due time
  outbox_failed       zset    delivery ids, by when they were given up
  letter:{id}         hash    a mail to a customer: its job, state and attempts; its content while it waits
  letters:{id}        list    a job's letters, oldest first
  mail_line:{digest}  list    the letters that wait for one address
  mail_outbox         zset    the first letter of each line, by due time
  mail_sent:{digest}  zset    the letters that an address got in the last day; expires
  mail                hash    how many letters wait, were sent and failed, and the last error
  bookmarks           hash    a mail folder's digest -> how far it has been read
  mail_reader         hash    when the mailbox was last read, and the last error
  alert_outbox:{t}    zset    the alerts that wait for one of the team's targets, by due time
  alert_targets       zset    the digests of those targets, by when a worker last had each
  fleet               hash    workers' limits, whether they send webhooks, whether the shop keeps references
  workers             hash    worker -> when it was last seen, its jobs, and whether it makes dry runs
  book:{order id}     hash    format, version, entries, escalated differences, a reviewer's choice
  spellings:{plain}   set     the ids of the books whose orders differ at most in case, `#` and zeros
  customer:{id}       zset    references of a customer's refunds, by time
  payouts:{day}       hash    currency -> minor units paid or being paid on that UTC day
  spend:{day}         string  picodollars that the fleet spent or reserved on that UTC day
  tally:{day}         hash    that UTC day's refunds by reason and item, and its jobs' endings; expires
  tallied:{id}        string  what a job has put in those; expires
  tally_marks         zset    for each status, the time up to which its jobs are counted
  tally_turn          string  set while one worker counts; expires
  probe:{op}          string  marks a probe as settled, for a day
  gate:{name}         hash    a breaker or a pause; shut while it has a `cause`
  parked:{name}       zset    the waiting jobs that a gate holds, by how long;
                              `parked:retry-after` has those that a service told to wait, by until when
  gates               set     the gates that are shut or hold jobs
  lessons             hash    id -> a lesson for the writer, on or withdrawn
  queue:{r}:{l}:{m}   zset    escalated jobs by reason, language and whether money moved, with * for any;
                              urgent ones first, then the oldest
  queue_entries       hash    escalated job -> its summary
  queue_languages     set     the languages that the human queue has held
  assignments         zset    escalated jobs that a reviewer took, by when that expires
  assignees           hash    escalated job -> the reviewer who took it
  approved            set     jobs that a reviewer approved, until they come to rest
  passed:{reviewer}   set     the cases that "next" has gone past; expires
  typed:{scope}       hash    reviewer -> what they typed or selected on a page and have not sent; expires
  reviewers           hash    name -> argon2 hash of the password
  roles               hash    name -> an agent's limits; whoever has none is a lead
  referrals           hash    job -> an agent's approval that waits for a lead
  charges:{book}      list    what agents' decisions count against their limits on an order
  session:{digest}    string  a reviewer's login; expires
  notice:{digest}     string  a line for that session's next page; expires
  logins:{digest}     string  failed logins of a name, an address or both; expires
  audit               list    what was done to the deployment: pauses, resumes and erasures
  trimmed:{status}    string  the time up to which retention has trimmed the jobs in that status
  reasons             set     the reasons that workers' policies offer
  turns:{lane}        list    the producers whose jobs wait for the live or the bulk lane, the next one first
  line:{lane}:{name}  list    such a producer's job ids, in the live lane each with its wake-up
  orphans             zset    a dead worker's jobs, by when they were last woken
  backstop            string  the time until which the slow re-send of wake-ups rests
"""
