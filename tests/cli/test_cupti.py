"""run and doctor with the CUPTIs that people have, and with libraries that crash or hang."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from fake_gpu import CUDA_FOLDER, MATMUL, PROGRAM, RELU
from harness import BINARY, gpuwhy, gpuwhy_json, wait_for
from pytest import approx

NVPERF = ["libnvperf_host.so", "libnvperf_target.so"]
CUPTI_12_8 = {"cupti_version": 26, "no_metrics": "dram__bytes,lts__t_", "max_mem_mhz": 2619, "bus_bits": 5120}


def doctor(gpu, **options):
    return {check["source"]: check for check in gpuwhy_json("doctor", env=gpu.env, **options)["checks"]}


def logged(gpu, word):
    return [line.split(" ", 1)[1] for line in gpu.log.read_text().splitlines() if line.startswith(word + " ")]


def pip_install(gpu, names):
    """Into a virtual environment. The loader still knows the other copy, as it would a toolkit's."""
    folder = gpu.folder / "venv/lib/python3.12/site-packages/nvidia/cu13/lib"
    folder.mkdir(parents=True)
    for name in names:
        shutil.copy(CUDA_FOLDER / name, folder)
    gpu.env |= {"GPUWHY_CUPTI": "", "VIRTUAL_ENV": str(gpu.folder / "venv"), "PATH": "/usr/bin:/bin"}
    return folder


def test_pips_cupti_gets_its_own_libraries_and_not_the_toolkits(gpu):
    folder = pip_install(gpu, ["libcupti.so.13", *NVPERF])
    gpu.run_until_sampled()
    assert logged(gpu, "load") == [str(folder / name) for name in NVPERF]
    assert gpu.kernels()[MATMUL]["evidence"] == "measured"


def test_a_cupti_without_its_own_libraries_borrows_none_and_the_next_one_is_tried(gpu):
    folder = pip_install(gpu, ["libcupti.so.13"])
    checks = doctor(gpu)
    assert str(folder) in checks["tracing"]["detail"]
    assert checks["counters"]["works"] and str(CUDA_FOLDER) in checks["counters"]["detail"]
    gpu.env["GPUWHY_CUPTI"] = str(folder / "libcupti.so.13")
    counters = doctor(gpu)["counters"]
    assert "no libnvperf_target.so of its own" in counters["detail"] and "cuda-cupti-dev" in counters["remedy"]


def test_the_cupti_that_was_installed_with_gpuwhy_is_found_without_activating_anything(gpu):
    folder = pip_install(gpu, ["libcupti.so.13", *NVPERF])
    binary = folder.parents[2] / "gpuwhy/bin/gpuwhy"
    binary.parent.mkdir(parents=True)
    shutil.copy(BINARY, binary)
    subprocess.run([binary, "doctor"], env={**os.environ, **gpu.env, "VIRTUAL_ENV": ""}, check=True)
    assert logged(gpu, "load") == [str(folder / name) for name in NVPERF]


def test_cupti_12_8_gives_bytes_from_the_share_of_bandwidth_and_says_what_is_missing(gpu):
    gpu.set(CUPTI_12_8)
    gpu.run_until_sampled()
    assert gpu.kernels()[RELU]["bytes"] / gpu.kernels()[RELU]["time_ns"] == approx(3000, rel=0.02)
    for words in (
        "CUPTI 12.8",
        "estimated from the share of peak",
        "uncoalesced access is not found",
        "12.9 and later",
    ):
        assert words in gpu.warnings()
    gaps = [(gap["metric"], gap["estimated"]) for gap in doctor(gpu)["counters"]["missing_metrics"]]
    assert gaps == [("dram", True), ("l2", False), ("request_sizes", False)]


def test_doctor_does_not_promise_measured_work_where_no_bytes_can_be_had(gpu):
    gpu.set(no_metrics="dram")
    text = gpuwhy("doctor", env=gpu.env).stdout
    assert "measure part of its work" in text.splitlines()[0] and "no DRAM traffic, so bytes" in text


def test_a_full_set_of_counters_needs_no_words(gpu):
    gpu.run_until_sampled()
    assert "missing_counters" not in gpu.report()["warning_ids"]


def test_cupti_for_a_later_cuda_is_never_called(gpu):
    gpu.set({"cuda_version": 12040, "crash.cuptiGetVersion": 1})
    assert gpu.run(PROGRAM, "steps:30", "say:done").stdout == "done\n"
    checks = doctor(gpu)
    for text in [
        gpu.warnings(),
        *(checks[name]["detail"] + checks[name]["remedy"] for name in ("tracing", "counters")),
    ]:
        assert "too new for this driver's CUDA 12.4" in text and "'nvidia-cuda-cupti-cu12<12.5'" in text


@pytest.mark.parametrize("symbol", ["cuptiProfilerInitialize", "cuptiProfilerHostInitialize", "cuptiPmSamplingStop"])
@pytest.mark.parametrize(("fault", "words"), [("crash", "crashed (Segmentation fault)"), ("hang", "did not answer")])
def test_a_cupti_that_crashes_or_hangs_costs_only_the_counters(gpu, symbol, fault, words):
    gpu.set({f"{fault}.{symbol}": 1, "cupti_version": 130501})
    gpu.env["GPUWHY_PATIENCE"] = "3"
    gpu.run_until_noted(words)
    assert "CUPTI 13.5" in gpu.warnings() and "newer than the driver's CUDA 13.0" in gpu.warnings()
    assert ("'nvidia-cuda-cupti<13.1'" in gpu.warnings()) == (fault == "crash")
    assert gpu.kernels()[MATMUL]["calls"] > 0 and gpu.records("End")
    checks = doctor(gpu)
    assert [name for name, check in checks.items() if not check["works"]] == ["counters"]
    assert words in checks["counters"]["detail"]


def test_an_nvml_that_crashes_costs_only_the_later_readings(gpu):
    with gpu.running(flags=["--trace-all"]) as run:
        gpu.wait_for_call("burst 0", times=5)
        gpu.set({"crash.nvmlDeviceGetUtilizationRates": 1})
        gpu.wait_for_note("NVML crashed")
    assert run.returncode == 0 and gpu.kernels()[MATMUL]["evidence"] == "measured"
    assert gpu.report()["gpus"][0]["telemetry"]["gpu_util"] == approx(0.9)


def test_a_sampler_that_is_killed_halfway_leaves_what_it_had_sampled(gpu):
    with gpu.running(flags=["--trace-all"]) as run:
        gpu.wait_for_call("burst 0", times=6)
        os.kill(int(logged(gpu, "sampler")[0]), signal.SIGKILL)
        gpu.wait_for_note("killed")
    assert run.returncode == 0 and "not sampled for the rest of the run" in gpu.warnings()
    assert gpu.kernels()[MATMUL]["evidence"] == "measured" and len(logged(gpu, "sampler")) == 1


def test_a_sampler_that_hangs_is_named_when_the_program_ends_and_does_not_outlive_gpuwhy(gpu):
    with gpu.running(flags=["--trace-all"]) as run:
        gpu.wait_for_call("burst 0")
        gpu.set({"hang.cuptiPmSamplingStart": 1, "hang.cuptiPmSamplingDisable": 1})
        gpu.wait_for_work()
    assert run.returncode == 0 and "did not answer" in gpu.warnings()
    assert not Path("/proc", logged(gpu, "sampler")[0]).exists()


def test_a_hung_sampler_lets_go_of_the_counters_when_gpuwhy_is_killed(gpu):
    with gpu.running(flags=["--trace-all"]) as run:
        gpu.wait_for_call("burst 0")
        gpu.set({"hang.cuptiPmSamplingStart": 1, "hang.cuptiPmSamplingDisable": 1})
        run.kill()
        command_line = Path("/proc", logged(gpu, "sampler")[0], "cmdline")
        wait_for(lambda: not command_line.exists() or not command_line.read_bytes())


@pytest.mark.parametrize(
    ("symbol", "lost", "status"),
    [("nvmlInit_v2", ["nvml"], 3), ("nvmlGpmSampleGet", ["gpm"], 0), ("cuptiGetVersion", ["tracing", "counters"], 0)],
)
@pytest.mark.parametrize(("fault", "words"), [("crash", "crashed"), ("hang", "did not answer")])
def test_doctor_outlives_any_library(gpu, symbol, lost, status, fault, words):
    gpu.set({f"{fault}.{symbol}": 1})
    gpu.env["GPUWHY_PATIENCE"] = "3"
    failed = {name: check["detail"] for name, check in doctor(gpu, status=status).items() if not check["works"]}
    assert list(failed) == lost and all(words in detail for detail in failed.values())
