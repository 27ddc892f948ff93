"""Pastes the lines that `gpuwhy try` printed into a copy of the program's folder, and runs the copy without gpuwhy.

python benchmarks/pasted_lines.py RESULT.json [MORE_ARGUMENTS...]

Run it in the folder in which `try` ran. Compare what the program prints with the step time in the result.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    result = json.loads(Path(sys.argv[1]).read_text())
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(Path.cwd(), Path(scratch) / "copy")
        for edit in reversed(result["best"]["edits"]):
            if edit["request"]:
                sys.exit(f"this takes a person: {edit['request']}")
            file = copy / Path(edit["file"]).relative_to(Path.cwd())
            lines = file.read_text().split("\n")
            start = edit["line"] - bool(edit["removed"])
            lines[start : start + len(edit["removed"])] = edit["added"]
            file.write_text("\n".join(lines))
        print(f"gpuwhy try measured {result['best']['step_ms']:.3f} ms", flush=True)
        return subprocess.run([*result["command"], *sys.argv[2:]], cwd=copy).returncode


if __name__ == "__main__":
    sys.exit(main())
