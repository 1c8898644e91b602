"""The Celery app: `makegood worker`, or `celery -A makegood.workers worker`."""

from kombu.transport import redis

from makegood.gateways.celery_app import celery_app
from makegood.job import preflight
from makegood.job.worker import Worker
from makegood.settings.environment import WorkerSettings
from makegood.store.redis.connection import refuse_if_unfit

from .lifecycle import Lifecycle

# With no record of unacknowledged messages there is nothing to restore, and kombu would dump them into
# the temp folder at shutdown. There is no transport option for this.
redis.Channel.do_restore = False

_settings = WorkerSettings.read()
app = celery_app(_settings)
app.makegood = Worker(_settings, preflight.check(_settings))
refuse_if_unfit(_settings, for_a_worker=True)
app.conf.include = ["makegood.tasks.jobs"]
app.steps["worker"].add(Lifecycle)
