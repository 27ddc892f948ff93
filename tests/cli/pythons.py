"""The interpreters that ./dev test installs from scripts/test-pythons.txt, and programs run in them on the fake GPU."""

import os
import sys
import textwrap
from pathlib import Path

import pytest
from fake_gpu import FakeGpu
from harness import ROOT, SANITIZED

PROGRAMS = ROOT / "tests/cli/programs"
TRAIN = PROGRAMS / "train.py"
INSTALLED = Path(sys.prefix).parent / "pythons"
WITH_PYTORCH = ("3.11", "3.12")


def python(version):
    if SANITIZED:
        pytest.skip("a sanitized library cannot be loaded into Python")
    program = INSTALLED / version / "bin/python"
    if program.exists():
        return program
    pytest.skip(f"needs Python {version}, which ./dev test installs with micromamba, mamba or conda")


def line_of(path, comment):
    (number,) = [i for i, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"# {comment}")]
    return number


class PythonGpu(FakeGpu):
    def __init__(self, folder):
        super().__init__(folder)
        self.script = folder / "script.py"
        self.env["PYTHONPATH"] = os.pathsep.join([str(PROGRAMS / "site-packages"), str(PROGRAMS)])
        self.env["FAKE_CALLS"] = str(self.log)
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def run(self, *command, flags=(), **options):
        return super().run(*command, flags=["--no-counters", "--no-report", *flags], **options)

    def write(self, text):
        self.script.write_text(textwrap.dedent(text))
        return self.script

    def first(self):
        return self.report()["gpus"][0]

    def sites(self, comment, path=None, **wanted):
        """Those on the line that ends in this comment. `stage` stands for the key "pass"."""
        path = path or self.script
        wanted = {"file": str(path), "line": line_of(path, comment), **wanted}
        wanted = {"pass" if key == "stage" else key: value for key, value in wanted.items()}
        return [site for site in self.first()["sites"] if wanted.items() <= site.items()]

    def per_step(self, key, *where, **wanted):
        return sum(site[key] or 0 for site in self.sites(*where, **wanted)) / self.first()["steps"]
