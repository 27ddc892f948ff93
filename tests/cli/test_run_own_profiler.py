"""A program that uses CUPTI itself, under gpuwhy run."""

import signal

import pytest
from fake_gpu import MATMUL, PROGRAM

LINKED_PROGRAM = PROGRAM.with_name("fake_linked_program")
KERNELS_PER_STEP = 402


@pytest.mark.parametrize("program", [PROGRAM, LINKED_PROGRAM], ids=["looked up", "linked"])
@pytest.mark.parametrize(("profiler", "says"), [("kineto", ""), ("profile", "profiler 0\n")])
def test_it_keeps_every_kernel_of_its_trace_and_we_keep_those_before(gpu, program, profiler, says):
    # The kernels just before and after the profiler starts would share a buffer.
    result = gpu.run(program, "steps:30", "long:0", profiler, "long:0", "steps:30", "count")
    assert result.stdout == f"{says}{1 + 30 * KERNELS_PER_STEP} kernels\n"
    assert "profiler of its own" in gpu.warnings() and 25 <= gpu.kernels()[MATMUL]["calls"] <= 30


def test_a_profiler_that_starts_before_cuda_is_left_alone(gpu):
    assert gpu.run(PROGRAM, "kineto", "steps:30", "count").stdout == f"{30 * KERNELS_PER_STEP} kernels\n"
    assert "profiler of its own" in gpu.warnings()


def test_a_window_that_is_due_during_its_trace_does_not_open(gpu):
    go = gpu.folder / "go"
    command = [PROGRAM, "steps:1", "kineto", "steps:5", "say:tracing", f"wait:{go}", "steps:5", "count"]
    with gpu.running(*command, flags=["--delay", "1e6"]) as run:
        assert run.stdout.readline() == "tracing\n"
        run.send_signal(signal.SIGUSR1)
        gpu.wait_for_note("profiler of its own")
        go.touch()
        assert run.stdout.readline() == f"{10 * KERNELS_PER_STEP} kernels\n"


@pytest.mark.parametrize("pause", [{"launch_us": 1000}, {"record_us": 10_000}], ids=["after_record", "before_record"])
def test_a_window_that_ends_during_a_launch_does_not_spoil_a_later_trace(gpu, pause):
    gpu.set(**pause)
    go = gpu.folder / "go"
    with gpu.running(PROGRAM, f"dense:{go}", "kineto", "load:20", "count", flags=["--duration", "0.2"]) as run:
        gpu.wait_for_window()
        go.touch()
        assert run.stdout.readline() == "20 kernels\n"
