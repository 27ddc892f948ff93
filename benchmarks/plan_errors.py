"""Sets every entry of a plan whose fix was measured beside what that fix gave.

    ./dev benchmark plan_errors [FOLDER...]

A folder holds JOB.gpuwhy or JOB.json.zst, and a truth.json with the step times before and after each fix.
"""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [ROOT.parent / "shared/jobs/h200", ROOT / "tests/data/h100_jobs"]


@dataclass(frozen=True)
class Prediction:
    source: str
    action: str
    saving: float
    low: float
    high: float
    real: float


def predictions(path: Path, job: dict[str, Any]) -> Iterator[Prediction]:
    flags = [] if path.suffix == ".gpuwhy" else ["--step-ms", str(job["ms"])]
    report = json.loads(subprocess.check_output([ROOT / "build/bin/gpuwhy", "report", "--json", path, *flags]))
    for entry in report["plan"]:
        matches = ((re.search(fix["says"], entry["fix"]), fix["ms"]) for fix in job["fixes"].values())
        if named := [(match.start(), -match.end(), ms) for match, ms in matches if match]:
            real = 1 - min(named)[2] / job["ms"]
            yield Prediction(
                path.name, entry["action"], entry["saving"], entry["saving_low"], entry["saving_high"], real
            )


def main() -> None:
    rows = [
        row
        for folder in [Path(name) for name in sys.argv[1:]] or FOLDERS
        for name, job in json.loads((folder / "truth.json").read_text()).items()
        for path in (folder / f"{name}.gpuwhy", folder / f"{name}.json.zst")
        if path.exists()
        for row in predictions(path, job)
    ]
    print(f"{'input':32}{'action':22}{'predicted':>9}{'range':>10}{'real':>6}")
    for row in rows:
        outside = "" if row.low <= row.real <= row.high else "  outside"
        span = f"{row.low * 100:.0f}-{row.high:.0%}"
        print(f"{row.source:32}{row.action:22}{row.saving:9.0%}{span:>10}{row.real:6.0%}{outside}")
    errors = [abs(row.saving - row.real) * 100 for row in rows]
    print(
        f"{len(rows)} predictions: median error {statistics.median(errors):.0f} points, worst {max(errors):.0f}; "
        f"the range holds {sum(row.low <= row.real <= row.high for row in rows)}, "
        f"and its median width is {statistics.median(row.high - row.low for row in rows) * 100:.0f} points"
    )


if __name__ == "__main__":
    main()
