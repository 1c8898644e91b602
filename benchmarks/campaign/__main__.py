"""python -m benchmarks.campaign --jobs 10000 --faults 260 --seed 1"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

from makegood.domain.errors import InvalidInput

from . import plan, report, workload
from .deployment import BRISK, NORMAL, Deployment
from .run import run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.campaign", description="Run jobs under faults. Exits 1 on any violation."
    )
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--faults", type=int, default=26)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument(
        "--only", type=plan.Kind, choices=list(plan.Kind), action="append", help="these kinds of fault alone"
    )
    parser.add_argument("--brisk", action="store_true", help="short leases, timeouts and key lifetimes")
    options = parser.parse_args(argv)
    if min(options.jobs, options.workers) < 1 or options.faults < 0:
        parser.error("--jobs and --workers must be at least 1, and --faults at least 0")

    random = Random(options.seed)
    cases = workload.cases(options.jobs, random)
    try:
        traps = plan.traps(cases, options.faults, options.only or list(plan.Kind), random)
    except InvalidInput as error:
        parser.error(str(error))

    folder = Path(tempfile.mkdtemp(prefix="makegood-campaign-"))
    print(f"Logs and Redis's data are in {folder}, and stay there if the campaign fails.", file=sys.stderr)
    with Deployment(folder, BRISK if options.brisk else NORMAL) as deployment:
        result = run(deployment, cases, traps, options.workers)
    print(*report.lines(result, traps), sep="\n")
    if result.violations:
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
