"""Shopify's official Admin schema. It is not ours to ship, so it is fetched once into the cache folder."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from graphql import build_client_schema

VERSION = "2026-10"
_PACKAGE = "@shopify/dev-mcp@1.16.0"
_SHA256 = "f3b522f264556925eada700e795e4a002a9cba83444ebcc6c0d724254a0c6593"


@cache
def official_schema():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "makegood"
    file = folder / f"shopify-admin-{VERSION}.json.gz"
    if not (file.exists() and _is_pinned(file.read_bytes())):
        _fetch(file)
    return build_client_schema(json.loads(gzip.decompress(file.read_bytes()))["data"], assume_valid=True)


def _is_pinned(content):
    return hashlib.sha256(content).hexdigest() == _SHA256


def _fetch(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        node = Path(scratch, "node")
        if not shutil.which("npm"):
            _run([sys.executable, "-m", "makegood.sandbox.redis_installer", node, "nodejs=24"])
        path = os.pathsep.join((str(node / "bin"), os.environ["PATH"]))
        _run(["npm", "pack", "--ignore-scripts", _PACKAGE], cwd=scratch, env=os.environ | {"PATH": path})
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            content = archive.extractfile(f"package/dist/data/admin_{VERSION}.json.gz").read()
        assert _is_pinned(content), f"{_PACKAGE} holds another schema than the pinned one"
        (whole := Path(scratch) / file.name).write_bytes(content)
        whole.replace(file)


def _run(command, **how):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=600, **how)
    assert ran.returncode == 0, ran.stderr
