"""Receive makegood's webhooks.

Set MAKEGOOD_WEBHOOK_SECRET, and run it with a port: python examples/webhook_receiver.py 8002
The workers need the same secret, and MAKEGOOD_WEBHOOK_URL=http://127.0.0.1:8002/makegood
"""

import os
import sys

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from standardwebhooks import Webhook, WebhookVerificationError

app = FastAPI()
signatures = Webhook(os.environ["MAKEGOOD_WEBHOOK_SECRET"])
# A webhook can arrive more than once. Keep these in your database, with the work that they caused.
handled: set[str] = set()


@app.post("/makegood", status_code=204)
async def receive(request: Request) -> None:
    try:
        event = signatures.verify(await request.body(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        raise HTTPException(401) from None
    if request.headers["webhook-id"] in handled:
        return
    job = event["data"]
    text = job["escalation"]["holding_message"] if event["type"] == "job.escalated" else job["reply"]
    if text:
        # Here you would post the text to the customer's ticket.
        print(f"{job['id']}: {text}", flush=True)
    handled.add(request.headers["webhook-id"])


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
