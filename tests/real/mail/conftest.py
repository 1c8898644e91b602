import pytest

from makegood.operations.mail.reader import Reader
from makegood.settings.environment import MailboxReading
from support.mail.messages import AUTHSERV, SHOP, saras_dinner
from support.mail.servers import Dovecot, Mailpit


@pytest.fixture(scope="session")
def dovecot(tmp_path_factory):
    with Dovecot(tmp_path_factory.mktemp("dovecot")) as server:
        yield server


@pytest.fixture
def account(dovecot, world):
    world.shop.add(saras_dinner())
    return dovecot.account("Customer care")


@pytest.fixture
def new_reader(world, account):
    def new(**settings):
        usual = {"imap_url": account.url(), "mail_authserv": AUTHSERV, "mail_from": SHOP}
        return Reader(world.service, MailboxReading(**usual | settings))

    return new


@pytest.fixture
def reader(new_reader):
    """One that has had its first start."""
    reader = new_reader()
    reader.read_once()
    return reader


@pytest.fixture
def mailpit(world, tmp_path):
    with Mailpit(tmp_path) as server:
        world.configure(smtp_url=server.url, mail_from=SHOP)
        yield server
