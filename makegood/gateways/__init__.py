"""The outside services: the model, the shop, payment providers, webhook receivers and Celery."""
