"""Jobs: their records, leases, wake-ups, webhooks and erasure."""
