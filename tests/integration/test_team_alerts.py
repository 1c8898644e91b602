"""The team hears of urgent and overdue cases, through the real Apprise and a receiver on loopback."""

import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from makegood.domain.errors import ConfigError
from makegood.job.alerts import Alerter
from makegood.sandbox.process import wait_until
from makegood.store.review.alerts import Alerts
from support.mail.messages import saras_dinner
from support.mail.stand_ins import SmtpServer
from support.orders import missing

CONSOLE = "https://makegood.shop.example"
LAWYER = "My lawyer will call."
SOON = 1e-9


class Chat(ThreadingHTTPServer):
    """`answers` are the next statuses; then 200, and only those messages are kept."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.messages, self.answers, self.asked = [], [], threading.Event()
        self.awake = threading.Event()
        self.awake.set()
        self.url = f"json://127.0.0.1:{self.server_port}/secret-path"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.asked.set()
        self.server.awake.wait()
        if (status := self.server.answers.pop(0) if self.server.answers else 200) == 200:
            self.server.messages.append(body["message"])
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def chat(world):
    with Chat() as chat:
        world.configure(writer="template", alert_urls=chat.url, console_url=CONSOLE)
        yield chat


def find(worker):
    worker.alerts.find([target.key for target in worker.alert_targets], worker.settings.overdue_after)


def tell(world):
    """As a worker that has just started."""
    worker = world.new_runtime()

    def told():
        find(worker)
        for target in worker.alert_targets:
            Alerter(worker, target).tell()
        return worker.alerts.waiting() == 0

    wait_until(told, what="the alerts")


def test_a_case_is_told_once_as_urgent_and_once_as_overdue_with_a_link_and_no_text(world, chat):
    world.run(missing("<!channel> 1", message=LAWYER))
    world.run(missing("ordinary", "nowhere"))
    tell(world)
    tell(world)
    link = f"{CONSOLE}/case?id=%3C%21channel%3E+1"
    assert chat.messages == [f"Urgent: The customer reports illness, danger or legal action\n{link}"]

    world.configure(overdue_hours=SOON)
    tell(world)
    tell(world)
    said = "\n".join(chat.messages)
    assert (said.count("Overdue"), said.count(link), said.count("id=ordinary")) == (2, 2, 1)
    assert "lawyer" not in said


def test_an_alert_outlives_its_worker_and_a_failing_target_repeats_nothing_elsewhere(world, chat):
    with Chat() as other:
        world.configure(alert_urls=f"{chat.url} {other.url}")
        world.run(missing(message=LAWYER))
        find(world.runtime)
        assert world.runtime.alerts.take(world.runtime.alert_targets[0].key, 10, 0.01)
        chat.answers = [500, 429]
        tell(world)
        assert (len(chat.messages), len(other.messages), chat.answers) == (1, 1, [])


def test_a_case_that_has_ended_meanwhile_is_not_told(world, chat):
    world.run(missing(message=LAWYER))
    find(world.runtime)
    world.review().close()
    tell(world)
    assert chat.messages == []


def test_every_case_of_a_long_queue_has_its_turn_and_they_share_messages(world, chat, monkeypatch):
    monkeypatch.setattr(Alerts, "PAGE", 4)
    world.configure(overdue_hours=SOON)
    for number in range(10):
        world.run(missing(f"case-{number}", "nowhere"))
    wait_until(lambda: find(world.runtime) or world.runtime.alerts.waiting() == 10)
    tell(world)
    assert [message.count("Overdue") for message in chat.messages] == [8, 2]


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"alert_urls": "nonsense://secret-path"}, "URL 1"), ({"console_url": None}, "MAKEGOOD_CONSOLE_URL")],
)
def test_a_worker_does_not_start_with_alerts_that_cannot_work(world, chat, settings, named):
    world.configure(**settings)
    with pytest.raises(ConfigError, match=named) as refusal:
        world.new_runtime()
    assert "secret-path" not in str(refusal.value)


@pytest.mark.real
def test_with_two_workers_a_target_that_hangs_holds_up_no_job_mail_or_other_target(world, chat):
    with Chat() as hung, SmtpServer() as smtp:
        hung.awake.clear()
        world.configure(alert_urls=f"{hung.url}?rto=60 {chat.url}", **smtp.settings)
        world.shop.add(saras_dinner())
        workers = [world.worker("--concurrency=1") for _ in range(2)]
        world.submit(missing("urgent", message=LAWYER))
        assert hung.asked.wait(60)
        world.submit(missing(reply_by="email"))
        wait_until(lambda: chat.messages and smtp.mails)

        hung.answers = [500]
        hung.awake.set()
        wait_until(lambda: hung.messages and world.runtime.alerts.waiting() == 0)
        assert (len(chat.messages), len(hung.messages), len(smtp.mails)) == (1, 1, 1)
        output = "".join(worker.output() for worker in workers)
        assert "alert failed" in output
        assert "secret-path" not in output


@pytest.mark.real
def test_a_worker_that_is_stopped_first_finishes_the_mail_in_flight(world):
    with SmtpServer() as smtp:
        smtp.awake.clear()
        world.configure(writer="template", mail_timeout_seconds=60, **smtp.settings)
        world.shop.add(saras_dinner())
        worker = world.worker()
        world.submit(missing(reply_by="email"))
        wait_until(lambda: smtp.tries)
        worker.signal(signal.SIGTERM)
        wait_until(lambda: "waiting for the mail in flight" in worker.output())
        smtp.awake.set()
        assert worker.wait() == 0
        assert world.service.letters.counts().sent == 1
