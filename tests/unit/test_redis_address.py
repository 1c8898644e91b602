from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.domain.errors import ConfigError
from makegood.gateways.celery_app import celery_app
from makegood.settings.environment import Settings
from makegood.settings.redis import RedisAddress


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("redis://cache", RedisAddress((("cache", 6379),))),
        ("rediss://[::1]:7000/2", RedisAddress((("::1", 7000),), database=2, tls=True)),
        ("redis://app:a%40b@cache/", RedisAddress((("cache", 6379),), username="app", password="a@b")),
        ("redis://:a/b?c#d@e:f@cache", RedisAddress((("cache", 6379),), password="a/b?c#d@e:f")),
        ("redis://:@cache", RedisAddress((("cache", 6379),))),
        ("redis+sentinel://a,b:1/main", RedisAddress((("a", 26379), ("b", 1)), master="main")),
        ("rediss+sentinel://a/main/4", RedisAddress((("a", 26379),), master="main", database=4, tls=True)),
    ],
)
def test_a_url_is_read_into_its_parts(url, address):
    assert RedisAddress.parse(url) == address


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("amqp://:hunter2@cache", "must be a URL"),
        ("redis://:hunter2@cache\n", "must be a URL"),
        ("redis://:hunter2@", "must name a host"),
        ("redis://:hunter2", "must name a host"),
        ("redis://:hunter2@cache:65536", "port from 1 to 65535"),
        ("redis://:hunter2@cache..example", "empty or overlong part"),
        ("redis://:hunter2@cache/zero", "database number"),
        ("redis://:hunter2@a,b/0", "only redis\\+sentinel"),
        ("redis://hunter2@cache", ":password@"),
        ("redis://:hunter2%ff@cache", "%25"),
        ("rediss://:hunter2@cache?ssl_cert_reqs=none", "takes no .options"),
        ("redis+sentinel://:hunter2@a,b", "master's name"),
        ("redis+sentinel://:hunter2@a,b/0", "master's name"),
    ],
)
def test_a_bad_url_is_explained_without_quoting_it(url, told):
    with pytest.raises(ConfigError, match=f"MAKEGOOD_REDIS_URL: .*{told}") as error:
        Settings.read(redis_url=url)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("scheme", "files", "told"),
    [
        ("redis", {"redis_ca_file": __file__}, "MAKEGOOD_REDIS_CA_FILE: is for TLS"),
        ("rediss", {"redis_cert_file": "absent.pem"}, "MAKEGOOD_REDIS_CERT_FILE: .*not point to a file"),
        ("rediss", {"redis_key_file": __file__}, "MAKEGOOD_REDIS_KEY_FILE: needs MAKEGOOD_REDIS_CERT_FILE"),
    ],
)
def test_a_tls_file_that_could_not_be_used_is_refused(scheme, files, told):
    with pytest.raises(ConfigError, match=told):
        Settings.read(redis_url=f"{scheme}://cache", **files)


def test_an_address_prints_no_password():
    address = Settings(
        redis_url="redis+sentinel://:hunter2@a,[::1]/main", redis_sentinel_password="hunter2"
    ).redis
    assert str(address) == "a:26379,[::1]:26379/main"
    assert "hunter2" not in repr(address)


@settings(max_examples=15)
@given(password=st.text(st.sampled_from("a1 /?#@:;,%+&=[]\\'é"), min_size=1), sentinel=st.booleans())
def test_the_broker_reads_any_password_as_the_store_does(password, sentinel):
    login = f"app:{quote(password, safe='')}"
    url = f"redis+sentinel://{login}@a:1,b:2/main/5" if sentinel else f"redis://{login}@a:1/5"
    broker = celery_app(Settings(redis_url=url)).connection_for_write()

    assert RedisAddress.parse(url).password == password
    assert (broker.userid, broker.password, broker.hostname, broker.port) == ("app", password, "a", 1)
    assert broker.virtual_host == "5"
