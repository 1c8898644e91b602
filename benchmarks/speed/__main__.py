"""Runs the measurements that are named, or all of them, which takes about 35 minutes. Linux only."""

import argparse
import importlib
import inspect
import time

from .stage import Kind

# What --size counts in each.
PARTS = {
    "race": "jobs a round",
    "requests": "jobs of each kind and wording",
    "flight": "jobs in flight",
    "growth": "stored jobs",
    "soak": "jobs of each kind",
    "saturate": "jobs for each number of connections",
    "batch": "jobs",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--size", type=_positive, help="; ".join(map(": ".join, PARTS.items())))
    parser.add_argument("--rounds", type=_positive, help="race: how often each engine has its turn")
    parser.add_argument("--kinds", nargs="+", choices=[kind.name.lower() for kind in Kind], help="race")
    parser.add_argument("--peers", nargs="*", metavar="PEER", help="race: only these, or none")
    parser.add_argument("--workers", type=_positive, help="batch: worker processes")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    parts = given.pop("parts") or PARTS
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(PARTS)}")
    print("The model is a local stand-in, so no figure here says anything about Claude.")
    for part in parts:
        module, started = importlib.import_module(f".{part}", __package__), time.monotonic()
        print(f"\n== {part}: {module.__doc__}", flush=True)
        options = given.keys() & inspect.signature(module.measure).parameters
        for line in module.measure(**{name: given[name] for name in options}):
            print(line, flush=True)
        print(f"{part} took {time.monotonic() - started:.0f} s", flush=True)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


if __name__ == "__main__":
    main()
