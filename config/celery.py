"""Celery's settings. The broker's address and the queue's name come from the environment."""

# A message is acknowledged when its run ends, so a worker takes no more than it can start.
task_acks_late = True
worker_prefetch_multiplier = 1

# Jobs wait on I/O. Threads ignore Celery's time limits, so every call has a deadline of its own.
worker_pool = "threads"
worker_concurrency = 16

broker_transport_options = {
    # Leases bring back a dead worker's jobs. Celery's own record of unacknowledged messages would only
    # repeat them an hour later, and it crashes a busy worker when Redis restarts.
    "ack_emulation": False,
    # The lanes: jobs of a dead worker, live jobs, bulk jobs.
    "priority_steps": [0, 1, 2],
    "sep": ":",
    "socket_timeout": 10,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
    # A master that hangs closes no socket. At the default, a worker would listen to it for up to 50 s.
    "health_check_interval": 5,
}
broker_connection_retry_on_startup = True
broker_connection_max_retries = None
broker_channel_error_retry = True
worker_cancel_long_running_tasks_on_connection_loss = False

# Flower reads events, which carry the result. Nothing needs a result backend.
worker_send_task_events = True
task_ignore_result = True

accept_content = ["json"]
worker_hijack_root_logger = False
worker_redirect_stdouts = False
