"""docker-compose.yml with no Docker engine: as Compose reads it, and with its services as processes."""

import json
import os
import re
import subprocess
import sysconfig
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from makegood import Client, ConfigError
from makegood.sandbox import compose
from makegood.sandbox.environment import isolated
from makegood.sandbox.faults import Hold
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, free_port, wait_until
from makegood.sandbox.redis import redis_binary
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import PREFIX, MailboxAccess, MailboxReading, WorkerSettings
from makegood.settings.stripe import StripeSettings
from support.orders import dinner, missing

ROOT = Path(__file__).parents[2]
PASSWORDS = {"REDIS_PASSWORD": "redis-password", "FLOWER_BASIC_AUTH": "operator:flower-password"}
REAL, DEMO = {"redis", "worker", "api", "flower"}, {"demo", "demo-redis", "demo-worker", "demo-flower"}

pytestmark = [pytest.mark.real, pytest.mark.needs("docker-compose")]


def compose_config(*flags, **variables):
    """With .env.example in place of any .env, and `variables` as the shell's."""
    command = ["docker-compose", "--env-file=.env.example", *flags, "config", "--format=json"]
    shell = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return subprocess.run(command, cwd=ROOT, env=shell | variables, capture_output=True, text=True)


def services(*flags, **variables):
    read = compose_config(*flags, **PASSWORDS, **variables)
    assert (read.returncode, read.stderr) == (0, "")
    return json.loads(read.stdout)["services"]


@pytest.fixture(scope="module")
def every():
    return services("--profile=demo")


class Stack(ExitStack):
    """Runs services as processes, with hosts, binds and ports rewritten to loopback and mounts to folders."""

    def __init__(self, definitions, folder):
        super().__init__()
        self._definitions, self._folder = definitions, folder
        self.ports = {port: str(free_port()) for port in ("6379", "5555", "8000", "8001", "8002")}
        self.processes = {}

    def up(self, *names):
        for name in names:
            (self._folder / name).mkdir(exist_ok=True)
            argv = self._argv(name, self._definitions[name]["command"])
            process = Process(
                argv, env=self.env(name), log=self._folder / f"{name}.log", cwd=self._folder / name
            )
            self.callback(process.kill)
            self.processes[name] = process

    def says(self, name, text):
        process = self.processes[name]
        wait_until(
            lambda: text in process.output() or not process.running, timeout=90, what=f"{name}: {text}"
        )
        assert process.running, process.output()

    def check(self, name, **variables):
        kind, *command = self._definitions[name]["healthcheck"]["test"]
        assert kind == "CMD"
        argv, env = self._argv(name, command), self.env(name) | variables
        return subprocess.run(argv, env=env, cwd=self._folder, capture_output=True, text=True)

    def healthy(self, *names):
        for name in names:
            wait_until(lambda name=name: self.check(name).returncode == 0, what=f"{name} to be healthy")

    def env(self, name):
        given = self._definitions[name]["environment"]
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])
        return isolated(PATH=path, **{key: self._local(name, value) for key, value in given.items() if value})

    def _argv(self, name, command):
        program, *arguments = (self._local(name, word) for word in command)
        server, port = redis_binary(), self.ports["6379"]
        if program == "redis-server":
            return [server, *arguments, "--bind", "127.0.0.1", "--port", port]
        if program == "redis-cli":
            return [server.with_name(server.name.replace("server", "cli")), "-p", port, *arguments]
        return [program, *arguments]

    def _local(self, name, text):
        service = self._definitions[name]
        for mount in service.get("volumes", ()):
            if text == mount["target"]:
                return mount["source"]
        # A host that is on another network stays as it is, and so fails here too.
        near = [host for host, other in self._definitions.items() if other["networks"] == service["networks"]]
        text = re.sub(rf"(?<=[@/])({'|'.join(near)})(?=:)|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(rf"(?<=[:=])({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)


@pytest.mark.parametrize("left_out", PASSWORDS)
def test_no_password_is_built_in(left_out):
    refused = compose_config(**{name: value for name, value in PASSWORDS.items() if name != left_out})
    assert refused.returncode != 0
    assert f"{left_out} is missing a value: copy .env.example" in refused.stderr


def test_the_demo_starts_only_when_asked_for(every):
    assert set(services()) == REAL
    assert set(every) == REAL | DEMO


def test_every_service_restarts_has_a_health_check_and_is_not_root(every):
    (image_user,) = re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for name, service in every.items():
        assert service["restart"] == ("unless-stopped" if name in REAL else "on-failure")
        assert service["healthcheck"]["test"]
        assert service.get("user", image_user if "build" in service else "root") not in ("root", "0")


def test_ports_are_published_on_loopback_alone_and_none_twice(every):
    ports = [port for service in every.values() for port in service.get("ports", ())]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)


def test_workers_can_be_scaled_and_get_time_to_finish_a_model_call(every):
    worker = every["worker"]
    assert not {"container_name", "hostname", "ports"} & set(worker)
    minutes, seconds = map(int, re.fullmatch(r"(\d+)m(\d+)s", worker["stop_grace_period"]).groups())
    assert 60 * minutes + seconds > WorkerSettings.model_fields["model_timeout_seconds"].default


def test_every_setting_reaches_the_real_workers_and_none_the_demo(every, tmp_path):
    fields = WorkerSettings.model_fields | StripeSettings.model_fields
    # The SDK's own, which is read only to be refused.
    del fields["stripe_log"]
    own = {field.validation_alias or PREFIX + name.upper(): "own" for name, field in fields.items()}
    own["MAKEGOOD_CONFIG_DIR"] = str(tmp_path)
    given = services("--profile=demo", **own)

    passed_on = {name for name, value in given["worker"]["environment"].items() if value == "own"}
    # Compose has a Redis of its own.
    set_by_compose = {name for name in own if name.startswith("MAKEGOOD_REDIS_")} | {"MAKEGOOD_CONFIG_DIR"}
    assert set(own) - passed_on == set_by_compose, "list it in docker-compose.yml"
    assert given["flower"]["environment"]["MAKEGOOD_KEY_PREFIX"] == "own"
    assert [given[name] for name in DEMO] == [every[name] for name in DEMO]


def test_proxy_certificate_and_telemetry_settings_reach_every_service_that_calls_out():
    names = ("HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_SERVICE_NAME")
    given = services(**dict.fromkeys(names, "own"))
    for service in REAL - {"redis", "flower"}:
        assert [given[service]["environment"][name] for name in names] == ["own"] * len(names)


def test_the_mail_reader_starts_when_asked_for_and_the_mailboxs_settings_reach_it_and_the_console():
    own = {PREFIX + name.upper(): "own" for name in MailboxReading.model_fields}
    given = services(COMPOSE_PROFILES="mail", **own)
    assert set(given) == REAL | {"mail"}
    assert given["mail"]["healthcheck"]["test"] == ["CMD", *given["mail"]["command"], "--ping"]
    for service, settings in (("mail", MailboxReading), ("api", MailboxAccess)):
        passed_on = given[service]["environment"]
        assert {passed_on.get(PREFIX + name.upper()) for name in settings.model_fields} == {"own"}


def test_the_demo_shares_no_network_volume_or_service_with_the_real_ones(every):
    def used_by(names):
        for service in map(every.get, names):
            yield from (("network", network) for network in service["networks"])
            yield from (("service", other) for other in service.get("depends_on", ()))
            yield from (("data", v["source"]) for v in service.get("volumes", ()) if not v.get("read_only"))

    assert ("data", "redis-data") in used_by(REAL)
    assert not set(used_by(REAL)) & set(used_by(DEMO))


def test_the_image_is_built_from_all_that_the_package_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {"pyproject.toml", "requirements.txt", project["project"]["readme"]}
    needed |= set(project["tool"]["setuptools"]["package-dir"].values())
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert set(" ".join(copies).split()) == needed
    assert (rules[0], {rule[1:] for rule in rules if rule[0] == "!"}) == ("*", needed)


def test_the_real_services_run_a_job_under_the_operators_policy_and_keep_it(tmp_path):
    (tmp_path / "policy.toml").write_text("arrives_in_days = { card = [7, 9] }")
    with SampleShop([dinner()], token="shop-token") as shop, StandInModel() as model:
        definitions = services(
            MAKEGOOD_SHOP_URL=shop.url,
            MAKEGOOD_SHOP_TOKEN="shop-token",
            MAKEGOOD_CONFIG_DIR=str(tmp_path),
            ANTHROPIC_API_KEY="key",
            ANTHROPIC_BASE_URL=model.url,
        )
        with Stack(definitions, tmp_path) as stack:
            assert [name for name in sorted(REAL) if stack.check(name).returncode == 0] == []
            stack.up("redis")
            stack.healthy("redis")
            assert stack.check("redis", REDISCLI_AUTH="wrong").returncode != 0
            stack.up("worker", "api", "flower")
            client = stack.enter_context(Client(stack.env("worker")["MAKEGOOD_REDIS_URL"]))
            model.fail("writer", call := Hold())
            client.submit(missing())
            assert call.reached.wait(60), stack.processes["worker"].output()
            stack.healthy("worker", "api", "flower")
            call.release()
            assert "7-9 business days" in client.wait("job", 60).reply

            for name in ("worker", "flower"):
                stack.processes[name].stop(grace=30)
                assert stack.processes[name].wait() == 0
            assert "no worker on" in stack.check("worker").stderr

            stack.processes["redis"].kill()
            stack.up("redis")
            stack.healthy("redis")
            assert client.get("job").outcome == "refunded"


def test_the_demo_profile_runs_its_jobs_with_no_shop_or_key_and_afresh_each_time(every, tmp_path):
    with Stack(every, tmp_path) as stack:
        stack.up("demo-redis")
        stack.healthy("demo-redis")
        stack.up("demo-worker", "demo-flower")
        stack.says("demo-worker", " ready.")
        stack.says("demo-flower", "Connected to redis")
        stack.healthy("demo-worker", "demo-flower")
        for runs in (1, 2):
            stack.up("demo")
            stack.says("demo", "The sample jobs have ended.")
            stack.healthy("demo")
            told = stack.processes["demo"].output()
            assert (told.count(": done "), told.count(": escalated ")) == (13, 5)
            assert stack.processes["demo-worker"].output().count("ESCALATED needs_approval") == runs
            stack.processes["demo"].stop()
            assert stack.processes["demo"].wait() == 0


def test_the_demo_service_refuses_keys_that_are_not_its_own(monkeypatch, redis_url):
    monkeypatch.setenv("MAKEGOOD_REDIS_URL", redis_url)
    with pytest.raises(ConfigError, match="MAKEGOOD_KEY_PREFIX must be makegood-demo"):
        compose.serve("127.0.0.1", 0, 0)
