"""A bulk import's time and memory, and the wait of live jobs behind it: python -m benchmarks.bulk [ROWS]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import makegood
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.shop import SampleShop

LIVE_JOBS = 20


def enqueue(folder: Path, rows: int, env: dict[str, str]) -> None:
    sheet = folder / f"{rows}.csv"
    with sheet.open("w") as out:
        out.write("Order ID,Reason,Amount,Currency\n")
        out.writelines(f"O-{rows}-{n},goodwill,6.95,EUR\n" for n in range(rows))
    started = time.monotonic()
    child = subprocess.Popen(
        [*MAKEGOOD, "enqueue", "--yes", sheet], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("enqueue failed")
    print(f"{rows} rows: {time.monotonic() - started:.1f} s, peak memory {usage.ru_maxrss / 1024:.0f} MB")


def seconds_to_start(client: makegood.Client, shop: SampleShop, order_id: str) -> float:
    seen, sent = len(shop.requests), time.monotonic()
    client.submit({"id": order_id, "order_id": order_id, "reason": "late"})
    return (
        wait_until(lambda: next((r.time for r in shop.requests[seen:] if r.order_id == order_id), None))
        - sent
    )


def main(size: int) -> None:
    sizes = (size // 10, size)
    with tempfile.TemporaryDirectory() as name, LocalRedis(Path(name)) as redis, SampleShop() as shop:
        folder = Path(name)
        env = isolated(MAKEGOOD_REDIS_URL=redis.url, MAKEGOOD_SHOP_URL=shop.url, MAKEGOOD_WRITER="template")
        for rows in sizes:
            enqueue(folder, rows, env)
        with (
            Process([*MAKEGOOD, "worker"], env=env, log=folder / "worker.log"),
            makegood.Client(redis.url) as client,
        ):
            wait_until(lambda: len(shop.requests) > 200, timeout=60)
            waits = [seconds_to_start(client, shop, f"live-{n}") for n in range(LIVE_JOBS)]
            waiting = sum(sizes) + LIVE_JOBS - len(shop.requests)
        print(
            f"submit to first call, with {waiting} bulk jobs still waiting and every slot busy: "
            f"median {statistics.median(waits):.3f} s, slowest {max(waits):.3f} s"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
