"""Runs the built binary, and finds the files that tests read."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUWHY_BUILD_DIR", ROOT / "build"))
BINARY = BUILD / "bin/gpuwhy"
SANITIZED = BINARY.exists() and b"libasan.so" in BINARY.read_bytes()
DATA = ROOT / "tests/data"
SHARED = ROOT.parent / "shared"

# A bench profile saved on this machine would change the reports.
os.environ["XDG_DATA_HOME"] = os.devnull


def shared(path):
    """A file of the sample collection beside the checkout. Skips the test where there is none."""
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}")
    return SHARED / path


def gpt2_trace(version):
    """Two steps of tests/gpu/workloads/gpt.py on an H200."""
    return ROOT / "examples/gpt2_naive.json.gz" if version == "naive" else DATA / f"gpt2/{version}.json.zst"


def gpuwhy(*args, status=0, env=None, stdin=None, cwd=None, timeout=300):
    """Runs the binary and checks its exit status, unless that is None. `env` adds to the environment."""
    result = subprocess.run(
        [BINARY, *map(str, args)],
        input=stdin or b"",
        capture_output=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert status is None or result.returncode == status, result.stderr
    return result


def gpuwhy_json(*args, **options):
    return json.loads(gpuwhy(*args, "--json", **options).stdout)


def page_data(path):
    """The JSON that a page draws itself from."""
    return json.loads(path.read_text().split('type="application/json">')[1].split("</script>")[0])


def wait_for(condition, seconds=120):
    """Returns the first true value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
