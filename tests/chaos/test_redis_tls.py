"""One Redis that wants TLS, a client certificate and a password, shared by two deployments."""

from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import pytest
import trustme
from kombu.exceptions import OperationalError

from makegood.domain.errors import StoreUnavailable
from makegood.gateways.celery_app import celery_app
from makegood.operations.service import Service
from makegood.sandbox.process import free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.settings.environment import Settings
from makegood.store.jobs.broker import RUN_JOB
from support.deployments import AWKWARD_PASSWORD, Flower, deployment, endings, hand_in

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder, port, authority = tmp_path_factory.mktemp("tls"), free_port(), trustme.CA()
    client = authority.issue_cert("client")
    pems = {
        "ca": authority.cert_pem,
        "other-ca": trustme.CA().cert_pem,
        "server": authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem,
        "cert": client.cert_chain_pems[0],
        "key": client.private_key_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(folder / name)
    options = ["--requirepass", AWKWARD_PASSWORD, "--tls-port", port, "--tls-ca-cert-file", folder / "ca"]
    options += ["--tls-cert-file", folder / "server", "--tls-key-file", folder / "server"]
    with LocalRedis(folder, options=list(map(str, options))):
        yield SimpleNamespace(
            folder=folder,
            url=f"rediss://:{quote(AWKWARD_PASSWORD, safe='')}@127.0.0.1:{port}/3",
            files={f"redis_{name}_file": folder / name for name in ("ca", "cert", "key")},
        )


def test_two_deployments_work_over_tls_and_see_nothing_of_each_other(tls, tmp_path):
    with (
        deployment(tls.url, tmp_path / "ours", **tls.files) as ours,
        deployment(tls.url, tmp_path / "theirs", **tls.files) as theirs,
        closing(Flower(ours)) as flower,
    ):
        their_ids = hand_in(theirs, "same", 1) + hand_in(theirs, "theirs", 2)
        our_ids = hand_in(ours, "same", 1) + hand_in(ours, "ours", 1)
        assert flower.waiting() == 2
        with ours.service.connection.commands() as redis:
            wait_until(redis.pubsub_numpat, what="Flower to listen for events")
        for world, job_id in ((theirs, "theirs-event"), (ours, "ours-event")):
            with celery_app(world.service.settings).events.default_dispatcher() as events:
                events.send("task-succeeded", uuid=job_id, name=RUN_JOB, args=job_id, result="DONE")
        worker = ours.worker()

        assert endings(ours, our_ids) == {("refunded", 120)}
        wait_until(lambda: set(our_ids) <= set(flower.results()))
        assert set(flower.results()) == {*our_ids, "ours-event"}
        assert [theirs.get(job_id).status for job_id in their_ids] == ["queued"] * 3
        with theirs.service.connection.commands() as redis:
            assert sum(map(redis.llen, theirs.service.broker.lanes)) == 3
        assert (theirs.drive("same-0").outcome, theirs.paid()) == ("refunded", [120])
        told = flower.all_it_tells() + worker.output()
        assert f"makegood-{worker.pid}@" in told
        assert [word for word in ("hunter2", "insecure", "theirs-") if word in told] == []


@pytest.mark.parametrize(
    ("old", "new", "files", "told"),
    [
        ("@", "x@", {}, "refused the password; check MAKEGOOD_REDIS_URL"),
        ("", "", {"ca": None}, "certificate that fails the check .*MAKEGOOD_REDIS_CA_FILE"),
        ("", "", {"ca": "other-ca"}, "certificate that fails the check .*MAKEGOOD_REDIS_CA_FILE"),
        ("127.0.0.1", "localhost", {}, r"certificate that fails the check \(Hostname mismatch"),
        ("", "", {"cert": None, "key": None}, "_CERT_FILE"),
        ("", "", {"key": "ca"}, "failed the TLS handshake .*_KEY_FILE"),
    ],
)
def test_store_and_broker_both_refuse_a_bad_certificate_or_password(tls, old, new, files, told):
    changed = {f"redis_{kind}_file": name and tls.folder / name for kind, name in files.items()}
    settings = Settings(redis_url=tls.url.replace(old, new), **tls.files | changed)

    with Service(settings) as service, pytest.raises(StoreUnavailable, match=told) as by_store:
        service.jobs.counts()
    with celery_app(settings).connection_for_write() as broker, pytest.raises(OperationalError) as by_broker:
        broker.ensure_connection(max_retries=0)
    assert "\n" not in str(by_store.value)
    assert "hunter2" not in f"{by_store.value} {by_broker.value}"
