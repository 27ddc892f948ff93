"""Sets each planted fault's first finding and predicted saving beside what the real fix gave.

    python benchmarks/score_findings.py build/bin/gpuwhy OUT

OUT is the folder that benchmarks/planted_faults.py filled.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

TOLERANCE = 0.11  # as the README claims


def main() -> int:
    binary, folder = sys.argv[1], Path(sys.argv[2])
    truth = json.loads((folder / "truth.json").read_text())
    misses = 0
    print(f"{'case':22}{'planted':20}{'first finding':20}{'predicted':>10}{'real':>6}")
    for name, case in truth.items():
        command = [binary, "report", "--json", str(folder / f"{name}.json.gz")]
        findings = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["findings"]
        first, saving = (findings[0]["id"], findings[0]["saving"]) if findings else ("-", 0.0)
        if case["finding"] is None:
            hit = not findings
        else:
            hit = first == case["finding"] and abs(saving - case["saving"]) <= TOLERANCE
        misses += not hit
        row = f"{name:22}{case['finding'] or '-':20}{first:20}{saving:10.0%}{case['saving']:6.0%}"
        print(row if hit else f"{row}  MISS")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
