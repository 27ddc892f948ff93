"""Runs the formatters, linters and type checker over the tree, or over the given paths. Started by ./dev lint."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
INCLUDE_ROOTS = (ROOT / "src", ROOT / "tests")
DENO_FORMAT = ["deno", "fmt", "--quiet", "--no-config", "--line-width=120", "--single-quote"]


def project_files(paths: list[str]) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(listing, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def is_python(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".py"
    with path.open("rb") as file:
        return file.readline().startswith(b"#!/usr/bin/env python")


@cache
def direct_includes(path: Path) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    return [root / name for name in names for root in (path.parent, *INCLUDE_ROOTS) if (root / name).is_file()]


def fingerprint(source: Path, salt: bytes) -> str:
    """Changes whenever the file, a project header that it reaches, or the salt does."""
    reached, pending = set(), [source]
    while pending:
        path = pending.pop()
        if path not in reached:
            reached.add(path)
            pending += direct_includes(path)
    return hashlib.sha256(salt + b"".join(path.read_bytes() for path in sorted(reached))).hexdigest()


def translation_units() -> dict[Path, Path]:
    """For each source, the file that the compiler is given: the source itself, or the one that joins its folder."""
    units = [Path(entry["file"]) for entry in json.loads((ROOT / "build/compile_commands.json").read_text())]
    joined = {source: unit for unit in units if unit.parent.name == "Unity" for source in direct_includes(unit)}
    return {unit: unit for unit in units} | joined


def tidy(sources: list[Path], passed: Path, jobs: int) -> bool:
    """clang-tidy takes seconds a file, so a file that has passed is not checked again until it changes."""
    units = translation_units()
    unbuilt = [source for source in sources if source not in units]
    for source in unbuilt:
        print(f"{source.relative_to(ROOT)}: no CMake target compiles this file", flush=True)
    salt = subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    passed.mkdir(parents=True, exist_ok=True)

    def check(source: Path) -> bool:
        stamp = passed / fingerprint(source, salt)
        if stamp.exists():
            return True
        command = ["clang-tidy", "-p", "build", "--quiet", "--extra-arg=-Wno-unknown-warning-option", str(source)]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout + result.stderr, flush=True)
            return False
        stamp.touch()
        return True

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(check, sorted({units[source] for source in sources if source in units})))
    return all(results) and not unbuilt


def run(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *map(str, files)], cwd=ROOT).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--fix-format", action="store_true")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy, which takes minutes")
    args = parser.parse_args()

    files = project_files(args.paths)
    cpp = [path for path in files if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")]
    scripts = [path for path in files if path.suffix == ".js"]
    python = [path for path in files if is_python(path)]
    if args.fix_format:
        formatted = [run(["clang-format", "-i"], cpp), run(["ruff", "format", "-q"], python), run(DENO_FORMAT, scripts)]
        return 0 if all(formatted) else 1

    typed = [path for path in python if "tests" not in path.relative_to(ROOT).parts]
    results = {
        "clang-format": run(["clang-format", "--dry-run", "-Werror"], cpp),
        "deno fmt": run([*DENO_FORMAT, "--check"], scripts),
        "ruff": run(["ruff", "check", "-q"], python) & run(["ruff", "format", "-q", "--check"], python),
        "mypy": run(["mypy", "--no-error-summary", "--scripts-are-modules"], typed),
        "tsc": run(["tsc", "--project"], [path for path in files if path.name == "tsconfig.json"]),
    }
    if not args.no_tidy:
        results["clang-tidy"] = tidy([path for path in cpp if path.suffix == ".cpp"], args.cache, args.jobs)
    print("lint:", ", ".join(f"{tool} {'ok' if ok else 'FAILED'}" for tool, ok in results.items()))
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
