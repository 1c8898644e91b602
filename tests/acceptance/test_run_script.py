"""`./run` in a copy whose path has spaces. Stand-ins for pip and uv keep these tests quick and offline."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Found through PYTHONPATH by the new environment's Python.
INSTALLER = r"""
import os, pathlib, sys
name = pathlib.Path(__file__).stem
if "config" in sys.argv:
    print(os.environ.get("SETTINGS", ""))
if "install" in sys.argv and name in os.environ.get("FAILING", ""):
    sys.exit("no network")
if "install" in sys.argv and sys.argv[-1] != "uv":
    with pathlib.Path(sys.executable).with_name("asked").open("a") as asked:
        print(sys.argv[-4].strip("-"), pathlib.Path(sys.argv[-3]).name, sys.argv[-1], file=asked)
    pathlib.Path(sys.executable).with_name("by").write_text(" ".join([name, *sys.argv[1:]]))
    script = pathlib.Path(sys.executable).with_name("makegood")
    script.write_text('#!/bin/sh\nprintf "[%s]" "$PWD" "$@"\nexit 7\n')
    script.chmod(0o755)
"""
PYTEST = "import os, sys; print(os.getcwd(), sys.argv[-1], sep='|')"
INSTALLING = "Installing makegood's dependencies into .venv ...\n"


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "my projects" / "make good"
    (clone / "scripts").mkdir(parents=True)
    for name in ("run", "scripts/install.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, clone / name)
    return clone


@pytest.fixture
def tools(tmp_path):
    """All that is on PATH."""
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "dirname").symlink_to(shutil.which("dirname"))
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("pip.py", "uv.py"):
        (tools / name).write_text(INSTALLER)
    (tools / "pytest.py").write_text(PYTEST)
    return tools


@pytest.fixture
def run(tools, tmp_path):
    def run(clone, *arguments, **variables):
        env = {"PATH": str(tools), "PYTHONPATH": str(tools), **variables}
        return subprocess.run(
            [clone / "run", *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    return run


def make_too_old(python):
    python.unlink()
    python.write_text("#!/bin/sh\nexit 1\n")
    python.chmod(0o755)


def test_it_installs_once_and_passes_on_the_folder_the_arguments_and_the_exit_status(run, clone, tmp_path):
    first, second = run(clone, "enqueue", "my jobs.json"), run(clone, "demo")
    assert (first.returncode, first.stdout) == (7, f"[{tmp_path}][enqueue][my jobs.json]")
    assert (first.stderr, second.stderr) == (INSTALLING, "")


def asked(clone):
    return (clone / ".venv/bin/asked").read_text().splitlines()


def test_each_command_adds_only_what_it_needs_at_the_pinned_versions(run, clone):
    for command in ("demo", "demo", "worker", "demo", "status", "test", "lint", "worker", "demo"):
        run(clone, command)
    assert asked(clone) == [
        "constraint requirements.txt .",
        "constraint requirements.txt .[bedrock,otel,stripe,vertex]",
        "requirement requirements.txt .",
    ]


@pytest.mark.parametrize("command", ["test", "lint"])
def test_the_tools_catch_up_with_pins_that_changed_before_a_demo(run, clone, command):
    run(clone, command)
    (clone / "requirements.txt").write_text("rich==15.0.1\n")
    run(clone, "demo")
    run(clone, command)
    assert [line.split()[0] for line in asked(clone)] == ["requirement", "constraint", "requirement"]


def test_uv_is_given_the_indexes_that_pip_would_use(run, clone):
    settings = [":env:.index-url='file:///ours'", "global.index-url='file:///old'", "global.timeout='9'"]
    run(clone, "demo", SETTINGS="\n".join([*settings, r"install.extra-index-url='file:///a\nfile:///b'"]))

    installer, *arguments = (clone / ".venv/bin/by").read_text().split()
    assert (installer, [one for one in arguments if "-url=" in one]) == (
        "uv",
        ["--index-url=file:///ours", "--extra-index-url=file:///a", "--extra-index-url=file:///b"],
    )


@pytest.mark.parametrize(
    "variables",
    [
        {"SETTINGS": "global.no-index='true'"},
        {"SETTINGS": "global.index-url='https://me:secret@mirror.example'"},
        {"FAILING": "uv"},
    ],
)
def test_pip_installs_where_uv_cannot(run, clone, variables):
    assert run(clone, "demo", **variables).returncode == 7
    assert (clone / ".venv/bin/by").read_text().startswith("pip ")


def test_tests_run_in_the_checkout_from_anywhere(run, clone):
    assert run(clone, "test", "-kone or two").stdout == f"{clone}|-kone or two\n"


def test_the_benchmarks_get_an_environment_of_their_own(run, clone):
    (clone / "benchmarks").mkdir()
    (clone / "benchmarks/requirements.txt").touch()
    (clone / "benchmarks/speed.py").write_text("import sys; print(sys.prefix, *sys.argv[1:])")
    assert run(clone, "bench", "race").stdout == f"{clone}/.venv-bench race\n"
    assert not (clone / ".venv").exists()


def test_a_change_of_pins_installs_again(run, clone):
    run(clone)
    (clone / "requirements.txt").write_text("rich==15.0.1\n")
    assert run(clone).stderr == INSTALLING


def test_a_failed_install_says_so_and_is_tried_again(run, clone):
    failed = run(clone, FAILING="pip uv")
    assert failed.returncode == 1
    assert failed.stderr == f"{INSTALLING}no network\nThe install failed; pip's message is above.\n"
    assert run(clone).returncode == 7


def test_a_moved_checkout_gets_a_new_environment(run, clone):
    run(clone)
    (clone / ".venv/bin/holds-the-old-path").touch()
    moved = clone.rename(clone.with_name("moved"))
    assert run(moved).returncode == 7
    assert not (moved / ".venv/bin/holds-the-old-path").exists()


def test_an_environment_whose_python_was_uninstalled_is_made_anew(run, clone):
    run(clone)
    for link in clone.glob(".venv/bin/python*"):
        link.unlink()
        link.symlink_to(clone / "uninstalled")
    assert run(clone).returncode == 7


def test_a_newer_python_is_found_beside_an_old_python3(run, clone, tools):
    (tools / "python3.12").symlink_to((tools / "python3").resolve())
    make_too_old(tools / "python3")
    assert run(clone).returncode == 7


def test_with_only_an_old_python_it_says_what_it_needs(run, clone, tools):
    make_too_old(tools / "python3")
    refused = run(clone, "demo")
    assert refused.returncode == 1
    assert refused.stderr == "makegood needs Python 3.11 or newer, and found none on PATH\n"
