"""gpuwhy run and gpuwhy doctor where a source is missing, refuses or misbehaves."""

import pytest
from fake_gpu import MATMUL, PROGRAM, RELU
from fake_nvml import LOST, NO_DRIVER
from harness import gpuwhy, gpuwhy_json, wait_for
from pytest import approx

NO_PERMISSION = {"fail.cuptiProfilerInitialize": 35}


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (NO_PERMISSION, "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"fail.cuptiPmSamplingEnable": 35, "gpm": 0}, "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"fail.cuptiPmSamplingEnable": 43}, "without MIG"),
        ({"cupti_missing": "cuptiPmSamplingEnable,cuptiActivityEnableRuntimeApi"}, "12.6 or later"),
        ({"cupti_missing": "cuptiPmSamplingDecodeData"}, "12.6 or later"),
        ({"overflow": 1}, "full buffer"),
    ],
)
def test_without_counters_kernels_are_still_timed(gpu, settings, remedy):
    gpu.set(settings)
    gpu.run_until_noted(remedy)
    matmul = gpu.kernels()[MATMUL]
    assert matmul["time_ns"] == matmul["calls"] * 4e6 and matmul["flops"] is None
    assert "counters" not in gpu.report()["evidence"] and "doctor" in gpu.report()["learn_more"]


@pytest.mark.parametrize(
    ("settings", "env", "remedy"),
    [
        ({}, {"GPUWHY_CUPTI": "/absent/libcupti.so"}, "nvidia-cuda-cupti"),
        ({"cupti_version": 17}, {}, "CUPTI 12 or 13 was not found"),
        ({"cupti_missing": "cuptiActivityFlushAll"}, {}, "must be complete"),
        ({"fail.cuptiActivityEnable": 2}, {}, "no newer than the driver"),
        ({}, {"CUDA_INJECTION64_PATH": "/absent/other_profiler.so"}, "unset CUDA_INJECTION64_PATH"),
    ],
)
def test_without_tracing_the_report_comes_from_telemetry(gpu, settings, env, remedy):
    gpu.set(settings)
    gpu.env |= env
    with gpu.running(*gpu.endless, "say:done") as run:
        gpu.wait_for_recording()
        wait_for(lambda: len(gpu.records("Telemetry")) >= 2)  # activity takes two readings
    assert (run.returncode, run.output) == (0, "done\n")
    assert "whole GPU" in gpu.report()["evidence"] and remedy in gpu.warnings()
    assert gpu.report()["gpus"][0]["telemetry"]["gpu_util"] == approx(0.9)


def test_without_nvml_kernels_are_still_measured(gpu):
    gpu.set(NO_DRIVER)
    gpu.run_until_sampled()
    assert gpu.kernels()[MATMUL]["evidence"] == "measured" and "were not read" in gpu.warnings()


def test_without_a_gpu_the_program_runs_and_nothing_is_left_behind(gpu):
    gpu.set(NO_DRIVER)
    result = gpuwhy("run", "--", "sh", "-c", "echo done; exit 3", status=3, env=gpu.env, cwd=gpu.folder)
    assert result.stdout == "done\n" and "no GPU was found" in result.stderr
    assert not list(gpu.folder.glob("*.gpuwhy"))


def test_without_a_gpu_earlier_files_stay_and_the_unwritten_ones_are_named(gpu):
    gpu.run(PROGRAM, "steps:5")
    earlier = {path: path.read_bytes() for path in (gpu.recording, gpu.json)}
    gpu.set(NO_DRIVER)
    errors = gpu.run("true", flags=["--csv", "new.csv"]).stderr
    assert "new.csv was not written\n" in errors
    for path, content in earlier.items():
        assert path.read_bytes() == content and f"{path} was not written; what it holds" in errors


def test_a_counter_that_the_chip_lacks_costs_only_itself(gpu):
    gpu.set(no_metrics="sm__pipe_tensor,sm__pipe_shared,pcie__", compute=80)
    gpu.run_until_sampled()
    assert gpu.kernels()[MATMUL]["tensor_active"] is None
    assert gpu.kernels()[RELU]["dram_active"] == approx(3000 / 3352, abs=0.01)


def test_impossible_timestamps_and_lost_records_are_counted_and_do_no_harm(gpu):
    gpu.set(bogus_kernels=1, bogus_samples=1, dropped=3)
    gpu.run_until_sampled()
    for words in ("trace records were lost", "trace records were skipped", "counter samples were skipped"):
        assert words in gpu.warnings()
    assert gpu.report()["gpus"][0]["span_ns"] < 1000e9
    assert gpu.kernels()[MATMUL]["tensor_active"] == approx(0.8, abs=0.01)


def test_a_gpu_that_vanishes_keeps_what_was_measured(gpu):
    with gpu.running(flags=["--trace-all"]) as run:
        gpu.wait_for_call("burst 0", times=5)
        gpu.wait_for_work()
        gpu.set({"fail.all": LOST, "fail.cuptiPmSamplingStart": 999})
        wait_for(lambda: any("stopped answering" in note.text for note in gpu.records("Note")))
    assert run.returncode == 0 and gpu.kernels()[MATMUL]["evidence"] == "measured"


def test_a_driver_that_hangs_does_not_keep_the_report_from_the_user(gpu):
    with gpu.running() as run:
        gpu.wait_for_work()
        gpu.set({"hang.all": 1, "hang.cuptiPmSamplingStop": 1})
    assert run.returncode == 0 and MATMUL in gpu.kernels()


def doctor(gpu, **options):
    checks = gpuwhy_json("doctor", env=gpu.env, **options)["checks"]
    return {check["source"]: check["works"] or check["remedy"] for check in checks}


def test_doctor_tries_every_source(gpu):
    assert doctor(gpu) == {"nvml": True, "gpm": True, "tracing": True, "counters": True}
    assert gpu.calls("burst 0") == 1
    assert gpuwhy("doctor", env=gpu.env).stdout.startswith("gpuwhy run can measure each kernel here.")


def test_doctor_says_how_to_unlock_what_is_missing(gpu):
    gpu.set(NO_PERMISSION, gpm=0)
    checks = doctor(gpu)
    assert checks["tracing"] is True and "Hopper" in checks["gpm"] and "SYS_ADMIN" in checks["counters"]
    gpu.env["GPUWHY_CUPTI"] = "/absent/libcupti.so"
    assert "pip" in doctor(gpu)["tracing"]


def test_doctor_exits_3_without_a_gpu(gpu):
    gpu.set(NO_DRIVER)
    assert doctor(gpu, status=3)["nvml"] is not True
    assert "No GPU can be measured here" in gpuwhy("doctor", env=gpu.env, status=3).stdout
