"""Logins, TLS, photos and the doctor, against a real Dovecot and a real Mailpit."""

import json
import socket

import pytest

from makegood.gateways.errors import ServiceError
from makegood.settings import mail as mail_settings
from support.console import console, log_in
from support.mail.messages import AUTHSERV, PNG, SARA, SHOP, jobs, saras_dinner, send_all, try_once, written
from support.mail.servers import PASSWORD, Mailpit
from support.mail.stand_ins import OAuthServer
from support.orders import missing


@pytest.fixture
def far_away(monkeypatch):
    """The servers are treated as if they were on another host."""
    monkeypatch.setattr(mail_settings, "is_loopback", lambda host: False)


@pytest.mark.parametrize("scheme", ["imap", "imaps"])
def test_the_mailbox_is_read_only_over_tls_that_is_trusted(
    account, new_reader, far_away, monkeypatch, scheme
):
    with pytest.raises(ServiceError, match="certificate not trusted"):
        new_reader(imap_url=account.url(scheme)).read_once()
    monkeypatch.setenv("SSL_CERT_FILE", str(account.server.ca_file))
    new_reader(imap_url=account.url(scheme)).read_once()


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "starttls"), ("smtps", "tls")])
def test_a_reply_is_sent_only_over_tls_that_is_trusted(
    world, tmp_path, far_away, monkeypatch, scheme, option
):
    (tmp_path / "users").write_text("help:secret-word")
    with Mailpit(
        tmp_path, f"--smtp-require-{option}", f"--smtp-auth-file={tmp_path / 'users'}", tls=True
    ) as mailpit:
        url = f"{scheme}://help:%s@127.0.0.1:{mailpit.port}"
        world.configure(smtp_url=url % "secret-word", mail_from=SHOP)
        world.shop.add(saras_dinner())
        world.run(missing(reply_by="email"))
        try_once(world)
        assert world.service.letters.counts().error == "SMTP server certificate not trusted"

        monkeypatch.setenv("SSL_CERT_FILE", str(mailpit.ca_file))
        world.configure(smtp_url=url % "wrong")
        try_once(world)
        assert world.service.letters.counts().error == "SMTP server refused the login"

        world.configure(smtp_url=url % "secret-word")
        send_all(world)
        assert [mail["To"] for mail in mailpit.mails] == [SARA]


def test_a_server_that_never_answers_times_out(new_reader):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"imap://help:secret@127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ServiceError, match="timed out"):
            new_reader(imap_url=url, mail_timeout_seconds=0.2).read_once()


def test_the_reader_logs_in_by_oauth_and_replaces_a_token_that_is_refused(account, new_reader):
    with OAuthServer("revoked", PASSWORD) as oauth:
        reader = new_reader(imap_url=account.url(password=None), **oauth.settings)
        with pytest.raises(ServiceError, match="refused the login"):
            reader.read_once()
        reader.read_once()
        reader.read_once()
        assert [form["grant_type"] for form in oauth.forms] == ["client_credentials"] * 2


def test_a_reviewer_sees_a_photo_wherever_staff_have_filed_its_mail(world, account, reader):
    account.deliver(written("", subject="", photo=PNG))
    reader.read_once()
    [job] = jobs(world)
    assert job.mail.doubt is None
    address = f"/jobs/{job.id}/photos/0"

    with console(world, imap_url=account.url()) as client:
        assert client.get(address).headers["location"].startswith("/login")
        log_in(client)
        shown = client.get(address)
        assert (shown.content, shown.headers["content-type"]) == (PNG, "image/png")
        assert (shown.headers["x-content-type-options"], shown.headers["cache-control"]) == (
            "nosniff",
            "no-store",
        )
        assert client.get(f"/jobs/{job.id}/photos/1").status_code == 404
        assert r"\Seen" not in account.flags()[0]

        account.file_away("Done and dusted")
        assert client.get(address).content == PNG


def test_another_mail_in_its_place_never_lends_its_photo(world, account, reader):
    account.deliver(written(photo=PNG, Message_ID="<same@customer.example>"))
    reader.read_once()
    with account.client() as imap:
        imap.store("1", "+FLAGS", r"\Deleted")
        imap.expunge()
    account.deliver(
        written(sender="tom@customer.example", photo=PNG + b"1", Message_ID="<same@customer.example>")
    )
    account.renumber()
    with console(world, imap_url=account.url()) as client:
        log_in(client)
        gone = client.get(f"/jobs/{jobs(world)[0].id}/photos/0")
    assert gone.status_code == 404
    assert "no longer in the mailbox" in gone.text


def test_the_doctor_tries_both_servers_and_names_no_secret(world, account, mailpit):
    account.deliver(written())

    def doctor(url, authserv):
        output = world.cli("doctor", "--json", MAKEGOOD_IMAP_URL=url, MAKEGOOD_MAIL_AUTHSERV=authserv).stdout
        assert not any(secret in output for secret in (PASSWORD, account.user, SARA))
        checks = map(json.loads, output.splitlines())
        return [(check["area"], check["health"]) for check in checks if check["area"] in ("mailbox", "SMTP")]

    assert doctor(account.url(), AUTHSERV) == [("mailbox", "ok"), ("mailbox", "ok"), ("SMTP", "ok")]
    assert doctor(account.url(), "mx.other.example")[1] == ("mailbox", "warning")
    assert mailpit.mails == []
    mailpit.stop()
    assert doctor(account.url(password="wrong"), AUTHSERV) == [("mailbox", "failure"), ("SMTP", "failure")]
    mailpit.start()
