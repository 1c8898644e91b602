"""python -m benchmarks.simulation --seed 1 --jobs 100000"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, takewhile

from makegood.job.process import tune

from .deployment import deployed
from .history import History
from .oracle import Breach
from .search import Tally, search, story
from .undo import FIXES, undone

_LINES_SHOWN = 60


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.simulation", description="Simulate jobs. Exits 1 if a promise is broken."
    )
    parser.add_argument("--seed", type=int, default=1, help="the first history's; the next ones count up")
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop sooner, after this long")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--undo", choices=list(FIXES), help="take one fix out, to see it found")
    parser.add_argument("--keep-going", action="store_true", help="do not stop at a broken promise")
    parser.add_argument("--story", action="store_true", help="print the whole of the seed's one history")
    options = parser.parse_args(argv)
    if min(options.jobs, options.processes) < 1:
        parser.error("--jobs and --processes must be at least 1")
    if options.story:
        return _tell(options.seed, options.undo)

    began, tally = time.monotonic(), Tally()
    with ProcessPoolExecutor(options.processes) as pool:
        for share in pool.map(partial(_share, options), range(options.processes)):
            tally.add(share)
    _print(tally, time.monotonic() - began)
    return bool(tally.failures)


def _share(options: argparse.Namespace, place: int) -> Tally:
    end, jobs = time.monotonic() + 60 * options.minutes, math.ceil(options.jobs / options.processes)
    seeds = takewhile(lambda _: time.monotonic() < end, count(options.seed + place, options.processes))
    with undone(options.undo), deployed() as deployment:
        tune()
        return search(deployment, seeds, jobs, keep_going=options.keep_going)


def _tell(seed: int, undo: str | None) -> int:
    with undone(undo), deployed() as deployment:
        history, ending = History(deployment, seed), None
        try:
            history.play()
        except Breach as breach:
            ending = f"BROKEN {breach}"
    print(*story(history), ending or "Every promise held.", sep="\n")
    return bool(ending)


def _print(tally: Tally, seconds: float) -> None:
    def table(title: str, counts: Counter[str]) -> None:
        print(title, *(f"{number:10,}  {name}" for name, number in counts.most_common()), sep="\n")

    table("Faults", tally.faults)
    table("How jobs ended", tally.endings)
    table("Jobs that met a documented limit", tally.limits)
    print(", ".join(f"{number:,} {name}" for name, number in tally.totals.items()), f"in {seconds:.0f} s")
    if not tally.failures:
        print("Every promise held.")
        return
    first = min(tally.failures, key=lambda failure: len(failure.story))
    print(f"\nThe end of seed {first.seed}:", *first.story[-_LINES_SHOWN:], sep="\n")
    for failure in tally.failures:
        print(f"BROKEN with --seed {failure.seed}: {failure.breach}")
    print("Add --story to a seed for its whole history.")


if __name__ == "__main__":
    sys.exit(main())
