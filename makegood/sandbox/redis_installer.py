"""A program that installs conda-forge's redis-server into the folder given as its first argument.

Further arguments name other packages to install in its place.

It is a process of its own because py-rattler can crash the interpreter at exit, even after success.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def _install(prefix: str, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2:] or ["redis-server>=7"]))
    except Exception as error:
        print(" ".join(str(error).split()) or type(error).__name__, flush=True)
        os._exit(1)
    os._exit(0)
