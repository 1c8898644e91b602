"""The examples, run as their readers would: a shop, a receiver and two producers around real processes."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from makegood.sandbox.process import Process, free_port, wait_until
from support.conformance import conformance, not_ok
from support.web import API_KEYS, KEYS, SECRET, serving

EXAMPLES = Path(__file__).parents[2] / "examples"


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.needs("curl")
@pytest.mark.real
def test_the_examples_work_together(world):
    shop, hook, api = free_port(), free_port(), free_port()
    world.configure(
        shop_url=f"http://127.0.0.1:{shop}",
        webhook_url=f"http://127.0.0.1:{hook}/makegood",
        webhook_secret=SECRET,
    )
    env = world.env(MAKEGOOD_API_URL=f"http://127.0.0.1:{api}", MAKEGOOD_API_KEY=KEYS["shop"])
    with ExitStack() as stack:
        _, receiver = (
            stack.enter_context(
                Process(
                    [sys.executable, str(EXAMPLES / name), str(port)],
                    env=env,
                    log=world.folder / f"{port}.log",
                )
            )
            for name, port in (("order_service.py", shop), ("webhook_receiver.py", hook))
        )
        world.start("serve", "--port", api, MAKEGOOD_API_KEYS=API_KEYS)
        world.worker()
        wait_until(lambda: all(map(listening, (shop, hook, api))), timeout=60)

        python, curl = (
            subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
            for command in ([sys.executable, EXAMPLES / "producer.py"], [EXAMPLES / "producer.sh"])
        )
        late = json.loads(curl.splitlines()[-1])
        assert ("120.00" in python, late["refund"]["amount"]) == (True, "30.00")
        wait_until(lambda: f"ticket-92: {late['reply']}" in receiver.output() and python in receiver.output())


def test_the_example_order_service_passes_the_conformance_suite(tmp_path):
    port = free_port()
    command = [sys.executable, str(EXAMPLES / "order_service.py"), str(port)]
    with Process(command, log=tmp_path / "shop.log"):
        wait_until(lambda: listening(port), timeout=60)

        assert not_ok(conformance("#1002", shop_url=f"http://127.0.0.1:{port}")) == {}


@pytest.mark.real
def test_schemathesis_finds_no_fault_against_the_openapi_document(world):
    with serving(world) as url:
        options = [
            *(
                "--header",
                f"Authorization: Bearer {KEYS['shop']}",
                "--include-path-regex",
                "^/(v1/(jobs|batches)|healthz|readyz)",
            ),
            *(
                "--max-examples",
                "10",
                "--seed",
                "1",
                "--generation-database",
                "none",
                "--phases",
                "fuzzing",
            ),
            # A job's fields also depend on each other and on the policy, which no schema can say.
            *("--exclude-checks", "positive_data_acceptance"),
        ]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", *options]
        ran = subprocess.run(command, cwd=world.folder, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout[-6000:]
    assert "Tested: 7" in ran.stdout
