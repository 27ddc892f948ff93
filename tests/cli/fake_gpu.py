"""Runs gpuwhy on the fake driver and CUPTI. tests/fake_cuda/fake_gpu.hpp lists their settings."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import recording_file
from fake_nvml import LIBRARY_FOLDER, FakeNvml
from harness import BINARY, BUILD, gpuwhy, wait_for

PROGRAM = BUILD / "tests/bin/fake_program"
CUDA_FOLDER = BUILD / "tests/lib/cuda"
LAUNCHER_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "SLURM_JOB_ID")
MATMUL = "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_NNT"
RELU = "relu_kernel(float*)"


class FakeGpu(FakeNvml):
    def __init__(self, folder):
        self.folder, self.log, self.stop = folder, folder / "calls.log", folder / "stop"
        self.recording, self.json = folder / "job.gpuwhy", folder / "report.json"
        self.log.touch()
        super().__init__(folder, log=self.log, util=90)
        self.env["LD_LIBRARY_PATH"] = f"{LIBRARY_FOLDER}:{CUDA_FOLDER}"
        self.env["GPUWHY_CUPTI"] = str(CUDA_FOLDER / "libcupti.so.13")
        for name in LAUNCHER_VARIABLES:
            os.environ.pop(name, None)
        self.outputs = ["-o", self.recording, "--json", self.json]
        self.endless = [PROGRAM, f"until:{self.stop}"]

    def run(self, *command, flags=(), **options):
        return gpuwhy("run", *self.outputs, *flags, "--", *command, env=self.env, cwd=self.folder, **options)

    @contextmanager
    def running(self, *command, flags=(), outputs=None, env=None, **options):
        """Starts gpuwhy run in a process group of its own. Leaving the block tells `endless` to end, and waits."""
        process = subprocess.Popen(
            [BINARY, "run", *map(str, [*(outputs or self.outputs), *flags, "--", *(command or self.endless)])],
            env={**os.environ, **self.env, **(env or {})},
            cwd=self.folder,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            text=True,
            start_new_session=True,
        )
        try:
            yield process
            self.stop.touch()
            process.output, process.errors = process.communicate(timeout=120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def calls(self, line):
        return self.log.read_text().splitlines().count(line)

    def wait_for_call(self, line, times=1):
        wait_for(lambda: self.calls(line) >= times)

    def records(self, *types):
        return recording_file.read(self.recording, *types)

    def wait_for_recording(self):
        wait_for(lambda: self.recording.exists() and self.recording.stat().st_size > 100)

    def wait_for_work(self):
        """Until several steps have reached the file."""
        self.wait_for_recording()
        wait_for(lambda: len(self.records("Names")) > 1 and len(recording_file.unpacked(self.recording)) > 400_000)

    def wait_for_window(self):
        """Until a whole window has reached the file, however little a slow machine did in it."""
        self.wait_for_recording()
        wait_for(lambda: any(not window.opens for window in self.records("Window")))

    def run_until_noted(self, words):
        with self.running() as run:
            self.wait_for_work()
            self.wait_for_note(words)
        assert run.returncode == 0 and words in self.warnings()

    def run_until_sampled(self):
        with self.running() as run:
            self.wait_for_call("burst 0", times=5)
            self.wait_for_work()
        assert run.returncode == 0

    def wait_for_note(self, words):
        wait_for(lambda: any(words in note.text for note in self.records("Note")))

    def report(self):
        return json.loads(self.json.read_text())

    def warnings(self):
        return "\n".join(self.report()["warnings"])

    def kernels(self, gpu=0):
        return {kernel["name"]: kernel for kernel in self.report()["gpus"][gpu]["kernels"]}
