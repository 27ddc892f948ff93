"""Sets what `gpuwhy try` saved on the jobs of ../shared/jobs beside their best measured fix. Needs a GPU.

python benchmarks/try_jobs.py FOLDER JOBS.py [--budget SECONDS] JOB...

FOLDER holds each JOB.truth.json, from `record.py truth` on the same host, and gets JOB.try.json.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("file")
    parser.add_argument("jobs", nargs="+")
    parser.add_argument("--budget", default="600")
    args = parser.parse_args()
    for job in args.jobs:
        saved = args.folder / f"{job}.try.json"
        outputs = ["--json", str(saved), "-o", str(args.folder / f"{job}.recipe.json")]
        with (args.folder / f"{job}.try.txt").open("w") as log:
            program = [sys.executable, args.file, "loop", job]
            subprocess.run(["gpuwhy", "try", "--budget", args.budget, *outputs, "--", *program], stdout=log, stderr=log)
        if not saved.exists():
            print(f"{job}: no result", flush=True)
            continue
        result, truth = json.loads(saved.read_text()), json.loads((args.folder / f"{job}.truth.json").read_text())
        best_ms, best_fix = min((ms, fix) for fix, ms in truth["fixes"].items() if ms)
        saving, best_saving = 1 - 1 / result["best"]["speedup"], 1 - best_ms / truth["ms"]
        print(
            f"{job}: {result['baseline']['step_ms']:.1f} to {result['best']['step_ms']:.1f} ms in "
            f"{result['seconds']:.0f} s by {', '.join(result['best']['actions']) or 'nothing'}; {best_fix} gives "
            f"{truth['ms']:.1f} to {best_ms:.1f} ms; {saving / best_saving:.0%} of its saving",
            flush=True,
        )


if __name__ == "__main__":
    main()
