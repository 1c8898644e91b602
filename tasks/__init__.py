"""The Celery tasks, installed as `makegood.tasks`."""
