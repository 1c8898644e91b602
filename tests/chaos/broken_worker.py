"""`makegood worker`, but every send of a refund goes under a new key, to show that the campaign notices."""

import sys
from uuid import uuid4

from makegood.cli import main
from makegood.gateways.http import Http

send = Http.send


def under_a_new_key(http, method, url, headers=None, **body):
    return send(http, method, url, headers=headers and {"Idempotency-Key": uuid4().hex}, **body)


if __name__ == "__main__":
    Http.send = under_a_new_key
    sys.argv[1:] = ["worker"]
    main()
