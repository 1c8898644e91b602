#!/bin/sh
# Send one job with curl, and wait up to a minute for it. Set MAKEGOOD_API_URL and MAKEGOOD_API_KEY.
set -eu

call() {
    # The key goes in on standard input, where other users of the machine cannot see it.
    printf 'Authorization: Bearer %s' "$MAKEGOOD_API_KEY" |
        curl --silent --show-error --fail-with-body --retry 3 --header @- "$@"
    echo
}

call "$MAKEGOOD_API_URL/v1/jobs" --header 'Content-Type: application/json' \
    --data '{"id": "ticket-92", "order_id": "A-1002", "reason": "late"}'
call "$MAKEGOOD_API_URL/v1/jobs/ticket-92?wait=60"
