"""Runs the measurements that are named, or all of them. Linux only; it takes about twenty minutes."""

import argparse
import importlib

PARTS = ("race", "requests", "flight", "growth", "soak")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(PARTS)}")
    print("The model is a local stand-in, so no figure here says anything about Claude.")
    for part in parts:
        module = importlib.import_module(f".{part}", __package__)
        print(f"\n== {part}: {module.__doc__}", flush=True)
        for line in module.measure():
            print(line, flush=True)


if __name__ == "__main__":
    main()
