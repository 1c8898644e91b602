"""`makegood worker` with safeguards taken out, to show that the campaign notices.

python broken_worker.py [key] [fence]
"""

import sys
from uuid import uuid4

from makegood.cli import main
from makegood.gateways.http import Http
from makegood.store.jobs.leases import Lease


def break_key():
    """Every send of a refund goes under a new Idempotency-Key."""
    send = Http.send

    def under_a_new_key(http, method, url, headers=None, **body):
        return send(http, method, url, headers=headers and {"Idempotency-Key": uuid4().hex}, **body)

    Http.send = under_a_new_key


def break_fence():
    """A worker that has lost its lease writes all the same."""
    write = Lease.write

    def regardless(lease, script, *progress, **arguments):
        with lease.connection.commands() as redis:
            redis.hset(lease.connection.key("job", lease.record.id), "token", lease.token)
        return write(lease, script, *progress, **arguments)

    Lease.write = regardless


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {"key": break_key, "fence": break_fence}[name]()
    sys.argv[1:] = ["worker"]
    main()
