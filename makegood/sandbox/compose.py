"""The `demo` service of docker-compose.yml: serves the sample shop and the stand-in, and sends the jobs."""

import argparse
import json
import shlex
import signal
import sys
from contextlib import suppress

from makegood.domain.errors import ConfigError, MakegoodError
from makegood.operations.service import Service
from makegood.sandbox import samples
from makegood.sandbox.demo import play_scenes
from makegood.sandbox.process import LOOPBACK
from makegood.settings.environment import Settings

KEY_PREFIX = "makegood-demo"

_NEXT_STEPS = f"""
The sample jobs have ended. They used the stand-in model, whose messages and costs say nothing about Claude.
Watch in Flower (`docker compose port demo-flower 5555` says where), and drain the queue:
  docker compose exec demo makegood escalations list
  docker compose exec demo makegood escalations approve needs-approval
Submit a job of your own. {samples.SPARE_ORDERS}
  echo {shlex.quote(json.dumps(samples.EXAMPLE_JOB))} |
    docker compose exec -T demo makegood enqueue - --wait"""


def serve(address: str, shop_port: int, model_port: int) -> None:
    settings = Settings.read()
    if settings.key_prefix != KEY_PREFIX:
        raise ConfigError(f"MAKEGOOD_KEY_PREFIX must be {KEY_PREFIX}, so that no real worker gets these jobs")
    with Service(settings) as service, samples.stocked_shop() as shop, samples.stand_in() as model:
        _forget_the_last_demo(service)
        shop.move_to(address, shop_port)
        model.move_to(address, model_port)
        *_, jobs = play_scenes(service)
        for job in jobs:
            print(f"{job.id}: {job.status} {job.escalation.reason if job.escalation else job.outcome}")
        print(_NEXT_STEPS, flush=True)
        signal.pause()


def _forget_the_last_demo(service: Service) -> None:
    """The shop starts afresh, so the books must too."""
    with service.connection.commands() as redis:
        for key in redis.scan_iter(f"{KEY_PREFIX}:*"):
            redis.delete(key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", default=LOOPBACK)
    parser.add_argument("--shop-port", type=int, required=True)
    parser.add_argument("--model-port", type=int, required=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            serve(**vars(parser.parse_args()))
    except MakegoodError as error:
        sys.exit(f"makegood: {error}")


if __name__ == "__main__":
    main()
