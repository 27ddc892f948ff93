"""Starts programs with and without gpuwhy run, and keeps what they leave in one folder."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
PATIENCE_SECONDS = float(os.environ.get("GPU_CHECK_PATIENCE", 300))


class Row(NamedTuple):
    what: str
    target: str
    measured: str
    passed: bool


def gated(script, *arguments):
    """A command that gets ready, but leaves the GPU alone until it is sent a line."""
    return [sys.executable, HERE / "gate.py", WORKLOADS / script, *arguments]


@dataclass
class Lab:
    build: Path
    out: Path
    rounds: int
    cuptis: list
    started: list = field(default_factory=list)

    def file(self, name, ending):
        return self.out / f"{name}.{ending}"

    def start(self, name, command, flags=(), around=()):
        """`flags` are those of gpuwhy run; with None the command runs alone. `around` is a command that runs both."""
        wrapper = (
            [] if flags is None else [self.build / "bin/gpuwhy", "run", "-o", self.file(name, "gpuwhy"), *flags, "--"]
        )
        with self.file(name, "err").open("w") as errors:
            job = subprocess.Popen(
                [str(word) for word in [*around, *wrapper, *command]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                bufsize=1,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        job.name = name
        self.started.append(job)
        return job

    def finish(self, job, text="\n"):
        output, _ = job.communicate(text, timeout=PATIENCE_SECONDS)
        self.save(job.name, {"status": job.returncode, "stdout": output})

    def kill(self, jobs):
        for job in jobs:
            with suppress(ProcessLookupError):
                if job.poll() is None:
                    os.killpg(job.pid, signal.SIGKILL)

    def save(self, name, result):
        self.file(name, "json").write_text(json.dumps(result))

    def result(self, name):
        return json.loads(self.file(name, "json").read_text())

    def report(self, name):
        command = [self.build / "bin/gpuwhy", "report", "--json", self.file(name, "gpuwhy")]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
