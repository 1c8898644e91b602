"""Installs from a copy of the tracked files, outside the checkout. Needs the package index or uv's cache."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from makegood.sandbox.environment import isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.shop import SampleShop
from support.orders import dinner, missing
from support.world import World

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv", "--quiet")
# uv compiles nothing, so otherwise each process would compile every dependency again.
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
RESULTS = {
    "late-thai": "refunded 135.00 THB",
    "wrong-draft": "refunded 12.50 USD",
    "second-ticket": "already_refunded 12.50 USD",
    "lost-reply": "refunded 12.50 USD",
    "busy-shop": "refunded 28.00 CNY",
    "damaged-ru": "refunded 420.00 RUB",
    "made-by-hand": "refunded 4.25 USD",
    "where-is-it": "answered 4.25 USD",
    "barely-late": "declined",
    "vague": "needs_info",
    "cost-cap": "escalated: cost_cap",
    "needs-approval": "escalated: needs_approval",
    "allergy-th": "escalated: sensitive",
    "twice-zh": "escalated: possible_duplicate",
    "no-draft-ru": "escalated: max_rounds",
    "talk-1": "needs_info",
    "talk-2": "refunded 3.75 USD",
    "talk-3": "handled_elsewhere",
}

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a git checkout"),
    # The first run downloads the dependencies.
    pytest.mark.timeout(400),
]


def run(*argv, cwd, **variables):
    variables |= KEEP_BYTECODE
    # GIT_DIR and its kin, which git sets for hooks, would point git at the real checkout.
    env = {name: value for name, value in isolated(**variables).items() if not re.match("GIT_(?!SSL)", name)}
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def results(output):
    rows = (re.split(r"  +", line.strip()) for line in output.splitlines())
    return {row[0]: row[2] for row in rows if len(row) == 4 and row[3].startswith("$")}


@pytest.fixture(scope="module")
def tracked():
    return [
        name for name in run("git", "ls-files", "-z", cwd=ROOT).stdout.split("\0") if (ROOT / name).is_file()
    ]


@pytest.fixture(scope="module")
def repository(tmp_path_factory, tracked):
    copy = tmp_path_factory.mktemp("repository")
    for name in tracked:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (("init",), ("add", "."), ("commit", "--no-verify", "--no-gpg-sign", "--message=copy")):
        run("git", *identity, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository):
    run(*UV, "build", "--wheel", f"--python={sys.executable}", cwd=repository)
    (built,) = repository.glob("dist/*.whl")
    return built


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Each install replaces the last in one environment, so the dependencies are compiled only once."""
    venv = tmp_path_factory.mktemp("installed") / "venv"
    run(*UV, "venv", f"--python={sys.executable}", venv, cwd=venv.parent)

    def install(source):
        python, pins = f"--python={venv}", f"--constraint={ROOT / 'requirements.txt'}"
        run(*UV, "pip", "uninstall", python, "makegood", cwd=venv)
        run(*UV, "pip", "install", python, pins, source, cwd=venv)
        (origin,) = venv.glob("lib/*/site-packages/makegood-*/direct_url.json")
        assert ("vcs_info" in json.loads(origin.read_text())) == str(source).startswith("git+")
        return venv / "bin"

    return install


def test_the_wheel_holds_every_tracked_file_under_the_one_name(wheel, tracked):
    expected = {name for name in tracked if name.startswith("makegood/")}
    expected |= {f"makegood/{name}" for name in tracked if name.startswith(("config/", "tasks/", "workers/"))}
    with ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_runs_the_demo_whatever_the_users_own_settings_and_files(install, wheel, tmp_path):
    (tmp_path / "temp").mkdir()
    (tmp_path / "redis.py").write_text("raise SystemExit('a file of the user was imported')")
    with SampleShop() as real_service:
        demo = run(
            *(install(wheel) / "makegood", "demo", "--exit"),
            cwd=tmp_path,
            TMPDIR=str(tmp_path / "temp"),
            MAKEGOOD_SHOP_URL=real_service.url,
            MAKEGOOD_REDIS_URL=f"redis://127.0.0.1:{real_service.port}/0",
            MAKEGOOD_WRITER="template",
            MAKEGOOD_COST_CAP_USD="0",
            FLOWER_BASIC_AUTH="name:password",
        )
    assert results(demo.stdout) == RESULTS
    assert real_service.requests == []
    assert "uses the stand-in model" in demo.stderr
    assert "135.00 บาท" in demo.stdout
    assert re.search(r"draft 1.*✗ .*22\.50.*draft 2.*✓ passed code and judge", demo.stdout, re.DOTALL)
    assert re.search(r"the shop's own records\n  12\.50 USD *\n", demo.stdout)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["redis.py", "temp"]


def test_celerys_own_command_runs_a_worker_from_the_wheel(install, wheel, redis_url, tmp_path):
    command = [install(wheel) / "celery", "-A", "makegood.workers", "worker"]
    with (
        closing(World(redis_url, tmp_path)) as world,
        Process(command, env=world.env(**KEEP_BYTECODE), log=tmp_path / "log", cwd=tmp_path) as worker,
    ):
        world.shop.add(dinner())
        world.submit(missing())
        wait_until(lambda: world.get().status.at_rest or not worker.running, timeout=90, what="the job")
        assert world.get().outcome == "refunded", worker.output()


def test_a_git_url_runs_the_demo_and_with_a_key_it_first_says_what_that_may_cost(
    install, repository, tmp_path
):
    command = (install(f"git+{repository.as_uri()}") / "makegood", "demo", "--exit")
    with StandInModel() as claude:
        demo = run(*command, cwd=tmp_path, ANTHROPIC_API_KEY="sk-users-own", ANTHROPIC_BASE_URL=claude.url)
    # Only the demo's own stand-in has the mistakes planned.
    assert results(demo.stdout) == RESULTS | {"no-draft-ru": "refunded 510.00 RUB"}
    assert (
        "bills that key: 18 jobs capped at $0.25 each, $4.50 at the very most" in demo.stderr.split("\n")[0]
    )
    assert 0 < claude.billed_usd() <= 3
    assert "sk-users-own" not in demo.stdout + demo.stderr
