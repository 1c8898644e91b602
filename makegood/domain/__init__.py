"""Money, orders, jobs and policy: frozen models and pure functions, with no I/O."""
