"""The fault campaign, in short, on real workers."""

import re
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.campaign import deployment
from benchmarks.campaign.__main__ import main
from benchmarks.campaign.plan import Kind
from benchmarks.campaign.tally import Breach

pytestmark = pytest.mark.real


@pytest.fixture
def campaign(capsys, monkeypatch, tmp_path):
    """Runs the command, and gives its exit status, the report, and the report's figures by name."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def run(arguments):
        status = main([*arguments.split(), "--brisk", "--workers=2"])
        report = capsys.readouterr().out
        return status, report, {name: int(n) for name, n in re.findall(r"^  (\S.*?)  +(\d+)", report, re.M)}

    return run


def test_no_promise_breaks_under_every_kind_of_fault(campaign):
    status, report, figures = campaign("--jobs=50 --faults=13 --seed=1")

    assert (status, {figures[breach] for breach in Breach}) == (0, {0}), report
    assert all(figures[kind] for kind in Kind), report
    assert figures["refunded"] >= 20, report
    assert figures["leases that expired"] >= 2, report


def test_the_campaign_fails_when_the_key_is_broken(campaign, monkeypatch):
    broken = (sys.executable, Path(__file__).with_name("broken_worker.py"))
    monkeypatch.setattr(deployment, "WORKER", broken)

    status, report, figures = campaign("--jobs=12 --faults=2 --only=refund_arrives_late")

    assert status == 1, report
    assert figures[Breach.PAID_TWICE], report
