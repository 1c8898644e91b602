# Prometheus alert rules for makegood. docs/operations.md has the scrape configuration.
# They expect the scrape job to be called makegood. Every server reports the same figures, hence max().
groups:
  - name: makegood
    rules:
      - alert: MakegoodNotScraped
        expr: absent(up{job="makegood"} == 1)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: No makegood server answers at /metrics, or the token is wrong.

      - alert: MakegoodRedisDown
        expr: min(makegood_redis_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Redis does not answer, so no job is accepted or run.

      - alert: MakegoodRedisTakesNoWrites
        expr: min(makegood_redis_writable) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Redis is full or read-only, so no job is accepted or run. makegood status says which.

      - alert: MakegoodNoWorkers
        expr: max(makegood_workers) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: No worker is running. Jobs are accepted, and wait.

      - alert: MakegoodBacklog
        expr: >-
          max(makegood_jobs{status="queued"}) > 100
          and max(delta(makegood_jobs{status="queued"}[10m])) >= 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} jobs are queued, and the queue is not shrinking."

      - alert: MakegoodBreakerTripped
        expr: max by (breaker) (makegood_breaker_tripped) == 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Calls through {{ $labels.breaker }} fail. makegood status shows the cause."

      - alert: MakegoodEscalationOverdue
        expr: time() - min(makegood_oldest_escalation_timestamp_seconds) > 24 * 3600
        labels: { severity: ticket }
        annotations:
          summary: "A job has waited for a reviewer for {{ $value | humanizeDuration }}."

      - alert: MakegoodStillPaused
        expr: max by (scope) (makegood_paused) == 1
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "The pause on {{ $labels.scope }} has been on for an hour."

      - alert: MakegoodStillDry
        expr: max(makegood_dry_run) == 1
        for: 1d
        labels: { severity: ticket }
        annotations:
          summary: The workers make only dry runs, so no customer is paid.

      - alert: MakegoodPayoutsNearLimit
        expr: max by (currency) (makegood_payouts_today / makegood_daily_payout_limit) > 0.8
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of today's limit in {{ $labels.currency }} is used."

      - alert: MakegoodModelSpendNearBudget
        expr: max(makegood_model_spend_today_usd / makegood_model_daily_budget_usd) > 0.8
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of today's model budget is used."

      - alert: MakegoodModelBudgetUsedUp
        expr: max(makegood_jobs_held{gate="budget"}) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} jobs wait for tomorrow's model budget."

      - alert: MakegoodWebhooksFailing
        expr: max(min_over_time(makegood_webhooks{state="pending"}[30m])) > 0
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: The outbox has not been empty for an hour. See makegood webhooks list --pending.

      - alert: MakegoodWebhooksGivenUp
        expr: max(makegood_webhooks{state="given_up"}) > 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} webhooks were given up. Send them again with makegood webhooks resend --all."

      - alert: MakegoodMailboxUnread
        expr: time() - max(makegood_mailbox_read_timestamp_seconds) > 600
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Customers' mail is not being read. makegood status shows the cause.

      - alert: MakegoodMailsWaiting
        expr: >-
          max(min_over_time(makegood_mails_waiting[15m])) > 0
          and max(increase(makegood_mails_total{state="sent"}[15m])) == 0
        labels: { severity: page }
        annotations:
          summary: Replies wait, and none has gone out for 15 minutes. makegood status shows the cause.

      - alert: MakegoodTeamNotAlerted
        expr: max(min_over_time(makegood_team_alerts_waiting[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Alerts about urgent or overdue cases do not reach the team. A worker's log names the target.
