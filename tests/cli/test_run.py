"""What gpuwhy run measures, and when, on the fake GPU."""

import fcntl
import signal
import socket

from fake_gpu import MATMUL, PROGRAM, RELU, FakeGpu
from harness import gpuwhy, gpuwhy_json, wait_for
from pytest import approx
from recording_file import unpacked
from traces import repeat

SHUT_OUT = "another profiler holds"


def test_a_program_gets_measured_work_for_each_kernel_and_the_report_on_stderr(gpu):
    with gpu.running(*gpu.endless, "say:done") as run:
        gpu.wait_for_call("rest")
    assert (run.returncode, run.output) == (0, "done\n")
    assert "useful math" in run.errors and str(gpu.recording) in run.errors
    card, matmul, relu = gpu.report()["gpus"][0], gpu.kernels()[MATMUL], gpu.kernels()[RELU]
    overhead = card["overhead_ns"] or 0  # estimated only if the program lived through a burst of untraced steps
    assert card["steps"] >= 3 and card["window_ns"] + overhead == card["steps"] * 10_000_000
    assert overhead < 0.01 * card["window_ns"]
    assert card["ledger_ns"]["useful"] / card["window_ns"] == approx(0.4 * 0.8, abs=0.01)
    assert matmul["evidence"] == "measured"
    assert matmul["flops"] / matmul["calls"] == approx(0.8 * 1.83e9 * 132 * 4096 * 4e-3, rel=0.01)
    assert relu["bytes"] / relu["calls"] == approx(3000e9 * 2e-3, rel=0.01)
    assert gpuwhy_json("report", gpu.recording) == gpu.report()


def test_between_windows_tracing_is_off_and_the_counters_are_free(gpu):
    with gpu.running():
        gpu.wait_for_call("rest")
        gpu.wait_for_call("coarse 0", times=2)
        wait_for(lambda: gpu.calls("hold 0") == gpu.calls("release 0"))
    assert [window.opens for window in gpu.records("Window")][:2] == [1, 0]


def test_later_windows_trace_calls_without_hooking_all_of_them(gpu):
    with gpu.running(flags=["--duration", "0.2"]) as run:
        gpu.wait_for_call("rest")
        run.send_signal(signal.SIGUSR1)
        gpu.wait_for_call("rest", times=2)
    assert gpu.calls("hook every call") == 0
    records = gpu.records("Window", "Activity")
    opening = max(i for i, each in enumerate(records) if each.type == "Window" and each.opens)
    later = [each for each in records[opening:] if each.type == "Activity"]
    calls = {call.correlation for each in later for call in each.calls}
    # Calls are switched on after kernels and off after them, so the two differ at either end of a window.
    first = min(calls)
    launches = {work.correlation for each in later for work in each.work if work.correlation >= first}
    assert launches and launches <= calls
    activities = gpu.records("Activity")
    assert sum(len(each.calls) for each in activities) >= 0.75 * sum(len(each.work) for each in activities)


def test_the_tracers_own_overhead_is_taken_out_by_the_period_of_untraced_steps(gpu):
    gpu.set(untraced_step_us=8700)
    with gpu.running():
        gpu.wait_for_call("coarse 0", times=2)
    card = gpu.report()["gpus"][0]
    assert card["window_ns"] / card["steps"] == approx(8.7e6, rel=0.01)
    assert card["overhead_ns"] / card["steps"] == approx(1.3e6, rel=0.1)


def test_without_untraced_steps_the_overhead_is_called_uncorrected(gpu):
    result = gpu.run(PROGRAM, "steps:30", flags=["--trace-all"])
    assert gpu.report()["gpus"][0]["overhead_ns"] is None
    assert "not corrected" in " ".join(result.stderr.split())
    assert gpu.kernels()[MATMUL]["calls"] >= 27


def test_nvtx_ranges_mark_steps(gpu):
    gpu.run(PROGRAM, "mark", "steps:20")
    assert gpu.report()["gpus"][0]["step_source"] == "marked ranges"
    assert sum(len(activity.marks) for activity in gpu.records("Activity")) == 40
    assert gpu.kernels()[MATMUL]["calls"] == gpu.kernels()[RELU]["calls"] == gpu.report()["gpus"][0]["steps"]


def test_loading_is_left_out_unless_the_user_chose_when_to_trace(gpu):
    gpu.run(PROGRAM, "load:20", "steps:20")
    assert "left out as start-up" in gpu.warnings()
    kept = gpu.report()["gpus"][0]["events"]
    gpu.run(PROGRAM, "load:20", "steps:20", flags=["--delay", "0"])
    assert kept < gpu.report()["gpus"][0]["events"] == 20 + 20 * 403


def test_a_program_that_ends_before_the_delay_is_told_so(gpu):
    gpu.run(PROGRAM, "steps:30", flags=["--delay", "9999"])
    assert "ended before --delay" in gpu.warnings() and "not busy" not in gpu.warnings()
    assert "not_traced" in gpu.report()["warning_ids"]


def test_sigusr1_takes_a_window_and_the_growing_recording_can_be_read(gpu):
    with gpu.running(PROGRAM, "say:ready", gpu.endless[1], flags=["--delay", "9999", "--duration", "0.2"]) as run:
        assert run.stdout.readline() == "ready\n"
        assert gpu.calls("trace") == 0
        run.send_signal(signal.SIGUSR1)
        gpu.wait_for_window()
        early = gpuwhy_json("report", gpu.recording)
        assert early["gpus"][0]["events"] > 0 and "still being written" in "".join(early["warnings"])
        run.send_signal(signal.SIGUSR1)
        gpu.wait_for_call("rest", times=2)
    assert run.returncode == 0 and "still being written" not in gpu.warnings()
    assert sum(len(activity.calls) for activity in gpu.records("Activity")) > 1000
    assert [(window.opens, window.requested) for window in gpu.records("Window")] == [(1, 1), (0, 0)] * 2


def test_every_process_is_traced_and_gpus_are_sampled_in_turn(gpu):
    gpu.set(gpus=4, step_us=40_000)
    worker = f"WORLD_SIZE=2 {PROGRAM} until:{gpu.stop}"
    script = f"RANK=0 CUDA_VISIBLE_DEVICES=3 {worker} & RANK=1 CUDA_VISIBLE_DEVICES=1 {worker}; wait"
    with gpu.running("sh", "-c", script):
        gpu.wait_for_call("burst 1", times=3)
        gpu.wait_for_call("burst 3", times=3)
    assert [(card["rank"], card["index"]) for card in gpu.report()["gpus"]] == [(0, 3), (1, 1)]
    assert all(gpu.kernels(i)[MATMUL]["evidence"] == "measured" for i in (0, 1))
    holding = [line.split()[0] for line in gpu.log.read_text().splitlines() if line.startswith(("hold", "release"))]
    assert holding == ["hold", "release"] * (len(holding) // 2)
    assert gpu.calls("hold 0") == gpu.calls("hold 2") == 0


def test_a_folder_of_nodes_is_merged_and_missing_ranks_are_named(gpu):
    (gpu.folder / "job").mkdir()
    for rank in (0, 2, 5):
        slurm = {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "6", "SLURM_JOB_ID": "4711"}
        gpuwhy(
            "run",
            "-o",
            "job/%h-%r.gpuwhy",
            "--no-report",
            "--",
            PROGRAM,
            "steps:10",
            env=gpu.env | slurm,
            cwd=gpu.folder,
        )
    assert (gpu.folder / f"job/{socket.gethostname()}-5.gpuwhy").exists()
    report = gpuwhy_json("report", gpu.folder / "job")
    assert [(card["rank"], card["host"]) for card in report["gpus"]] == [(r, socket.gethostname()) for r in (0, 2, 5)]
    assert "Ranks 1, 3-4 of 6 are missing" in "".join(report["warnings"])


def says_shut_out(recording):
    return recording.exists() and recording.stat().st_size > 100 and SHUT_OUT.encode() in unpacked(recording)


def test_the_first_window_waits_for_another_profiler_and_then_says_once_that_it_lost_the_counters(tmp_path):
    # A host that stalls makes the GPU look idle, which also ends the wait. It does not do so three times running.
    for attempt in "abc":
        (tmp_path / attempt).mkdir()
        gpu = FakeGpu(tmp_path / attempt)
        with open(f"{gpu.log}.0", "w") as counters:
            fcntl.flock(counters, fcntl.LOCK_EX)
            with gpu.running() as run:
                gpu.wait_for_work()
                wait_for(lambda gpu=gpu: len(gpu.records("Window")) > 1)
                if told := says_shut_out(gpu.recording):
                    break
    assert told and run.returncode == 0
    assert gpu.warnings().count(SHUT_OUT) == 1 and MATMUL in gpu.kernels()


def test_two_runs_on_one_gpu_both_work_and_one_says_that_it_lost_the_counters(gpu):
    files = [gpu.folder / "one.gpuwhy", gpu.folder / "two.gpuwhy"]
    with (
        gpu.running(outputs=["-o", files[0]], flags=["--trace-all"]) as one,
        gpu.running(outputs=["-o", files[1]], flags=["--trace-all"]) as two,
    ):
        wait_for(lambda: any(map(says_shut_out, files)))
    assert one.returncode == two.returncode == 0
    assert SHUT_OUT in " ".join((one.errors + two.errors).split())
    assert all(MATMUL.encode() in unpacked(file) for file in files)


def test_a_run_whose_program_has_no_work_leaves_the_counters_to_the_one_that_has(gpu):
    idle = [PROGRAM, "steps:20", "say:idle", f"wait:{gpu.stop}"]
    with gpu.running(*idle, outputs=["-o", gpu.folder / "idle.gpuwhy"], flags=["--trace-all"]) as one:
        assert one.stdout.readline() == "idle\n"
        wait_for(lambda: gpu.calls("release 0") == gpu.calls("hold 0") > 0)  # though NVML says that the GPU is busy
        before = gpu.calls("burst 0")
        with gpu.running(flags=["--trace-all"]):
            gpu.wait_for_call("burst 0", times=before + 20)
    assert gpu.calls("busy 0") == 0 and gpu.kernels()[MATMUL]["evidence"] == "measured"


def test_a_kernel_that_has_not_finished_yet_counts_as_work(gpu):
    with gpu.running(PROGRAM, "long:600000") as run:
        gpu.wait_for_call("burst 0", times=3)
        run.terminate()
    assert gpu.records("Burst")


def test_a_trace_of_the_same_job_lends_its_shapes_and_borrows_the_counters(gpu):
    def trace_of(kernel):
        trace = repeat(lambda trace: trace.matmul(length=4000, kernel=kernel, blocks=1056).sync())
        for event in trace.events:
            if event["cat"] == "kernel":
                event["args"]["block"] = [256, 1, 1]
        return trace.save(gpu.folder / "trace.json")

    with gpu.running():
        gpu.wait_for_call("rest")
    (card,) = gpuwhy_json("report", trace_of(MATMUL), gpu.recording)["gpus"]
    assert card["kernels"][0]["operator"] == "aten::mm"
    assert card["kernels"][0]["tensor_active"] == approx(0.8, abs=0.01)
    assert len(gpuwhy_json("report", trace_of("another_job"), gpu.recording)["gpus"]) == 2


def test_the_recording_holds_no_environment_and_no_arguments(gpu):
    gpu.env["API_TOKEN"] = "hunter2"
    gpu.run(PROGRAM, "steps:5", "say:swordfish")
    data = unpacked(gpu.recording)
    assert MATMUL.encode() in data
    assert not any(secret in data for secret in (b"API_TOKEN", b"hunter2", b"swordfish"))
