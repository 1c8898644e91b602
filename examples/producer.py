"""Send one job and print the customer's message.

Set MAKEGOOD_API_URL and MAKEGOOD_API_KEY, or MAKEGOOD_REDIS_URL.
"""

import makegood

with makegood.Client() as client:
    # The id is your ticket's, so sending this twice is still one job and one refund.
    client.submit({"id": "ticket-91", "order_id": "A-1002", "message": "The pad thai was missing."})
    job = client.wait("ticket-91", timeout=120)

if job.escalation:
    print(f"With a person ({job.escalation.reason}). Meanwhile: {job.escalation.holding_message}")
else:
    print(job.reply)
