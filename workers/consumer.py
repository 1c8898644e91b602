"""Celery's consumer, sending Flower's events in batches."""

from typing import Any

from celery.worker import consumer

_EVENT_SECONDS = 0.25


class Consumer(consumer.Consumer):  # type: ignore[misc]
    """Celery's own sends the buffer after each event, three times a job."""

    def on_send_event_buffered(self) -> None:
        pass

    def stop(self) -> None:
        self._flush_events()
        super().stop()

    def register_with_event_loop(self, hub: Any) -> None:
        super().register_with_event_loop(hub)
        hub.call_repeatedly(_EVENT_SECONDS, self._flush_events)
