"""The Python package, over the built binary."""

import html
import json
import os
import subprocess
import sys
import types
from pathlib import Path

import pytest
import recording_file
from fake_gpu import FakeGpu
from harness import BINARY, ROOT, SANITIZED, gpuwhy_json
from traces import repeat

sys.path.insert(0, str(ROOT / "python"))
import gpuwhy  # noqa: E402

TRACE = ROOT / "examples/gpt2_naive.json.gz"


@pytest.fixture(autouse=True)
def built_binary(monkeypatch):
    monkeypatch.setenv("GPUWHY_BINARY", str(BINARY))


def test_a_report_is_the_json_as_objects():
    report = gpuwhy.report(TRACE, step_ms=144.3, gpu=None)
    assert json.loads(json.dumps(report)) == gpuwhy_json("report", TRACE, "--step-ms", 144.3)
    assert isinstance(report.findings[0], gpuwhy.Finding)
    assert report.findings[0].id == "unfused_attention"
    assert report.gpus[0].ledger_ns.useful == report["gpus"][0]["ledger_ns"]["useful"] > 0
    assert str(report).startswith("NVIDIA H200 · 2 steps of 144 ms")
    assert html.escape(report.html) in report._repr_html_()
    assert not hasattr(report, "no_such_key")


def test_a_refusal_is_an_error_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gpuwhy.Error, match="--absent.json"):
        gpuwhy.report("--absent.json")


def test_the_command_passes_arguments_and_status_on():
    command = [sys.executable, "-m", "gpuwhy", "report", "/no/such/file"]
    result = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT / "python")}, capture_output=True)
    assert result.returncode == 2
    assert b"/no/such/file" in result.stderr


class FakeProfiler:
    """Follows its schedule as torch.profiler.profile does, and exports a trace of the steps that it recorded."""

    def __init__(self, schedule, on_trace_ready, **options):
        self.schedule, self.ready, self.options, self.actions = schedule, on_trace_ready, options, []

    def __enter__(self):
        self.actions.append(self.schedule(0))

    def step(self):
        if self.actions[-1] == "save":
            self.ready(self)
        self.actions.append(self.schedule(len(self.actions)))

    def __exit__(self, *failure):
        if self.actions[-1] in ("record", "save"):
            self.ready(self)

    def export_chrome_trace(self, path):
        steps = sum(action in ("record", "save") for action in self.actions)
        repeat(lambda trace: trace.matmul().sync(), steps).save(Path(path))


@pytest.fixture
def torch(monkeypatch):
    actions = types.SimpleNamespace(NONE="none", WARMUP="warmup", RECORD="record", RECORD_AND_SAVE="save")
    profiler = types.SimpleNamespace(profile=FakeProfiler, ProfilerAction=actions)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(profiler=profiler))


def test_a_profile_records_the_steps_asked_for_with_shapes_and_stacks(torch):
    with gpuwhy.profile(steps=2, skip=2) as profile:
        for _ in range(5):
            gpuwhy.step()
    assert profile._profiler.actions == ["none", "warmup", "record", "save", "none", "none"]
    assert profile._profiler.options == {"record_shapes": True, "with_stack": True}


@pytest.mark.parametrize(("steps", "marked", "reported"), [(4, 9, 4), (7, 9, 7), (7, 3, 3)])
def test_the_report_of_a_profile_is_of_the_steps_that_it_recorded(torch, steps, marked, reported):
    with gpuwhy.profile(steps=steps, skip=1) as profile:
        for _ in range(marked):
            profile.step()
    assert profile.report.gpus[0].steps == reported


def test_a_block_that_ends_before_recording_begins_says_so(torch):
    with gpuwhy.profile(skip=3) as profile:
        pass
    with pytest.raises(gpuwhy.Error, match="needs 4 steps"):
        _ = profile.report


def test_a_step_outside_any_profiler_loads_nothing():
    with gpuwhy.step(tokens=1024):
        assert gpuwhy._step._marker() is None


def test_pip_builds_with_the_same_nvidia_packages_as_dev():
    wanted = [line for line in (ROOT / "scripts/requirements-nvidia.txt").read_text().split() if "==" in line]
    build_system = (ROOT / "pyproject.toml").read_text().partition("[project]")[0]
    listed = [line.strip(' ",') for line in build_system.splitlines() if "==" in line]
    assert listed == wanted


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a library built with ASan")
def test_a_step_under_run_reaches_the_recording(tmp_path):
    program = f"""
import ctypes, sys
sys.path.insert(0, {str(ROOT / "python")!r})
import gpuwhy
ctypes.CDLL("libcuda.so.1").cuInit(0)
gpuwhy.step(tokens=77)
with gpuwhy.step():
    pass
"""
    gpu = FakeGpu(tmp_path)
    gpu.run(sys.executable, "-c", program)
    assert b"gpuwhy.step tokens=77" in recording_file.unpacked(gpu.recording)


def test_a_gpu_has_sites_categories_and_groups():
    gpu = gpuwhy.report(ROOT / "tests/data/jobs/bert_eager.gpuwhy", by="operator", range="Optimizer.step").gpus[0]
    assert isinstance(gpu.sites[0], gpuwhy.Group) and (gpu.sites[0].line, gpu.sites[0]["pass"]) == (122, "optimizer")
    assert isinstance(gpu.categories[0], gpuwhy.Category) and gpu.categories[0].name == "optimizer"
    assert gpu.groups[0].name.startswith("aten::_foreach_")
