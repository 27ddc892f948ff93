"""gpuwhy run names the launching line of any Python program, and the launching function of a native one."""

import pytest
from fake_gpu import PROGRAM, FakeGpu
from pytest import approx
from pythons import PythonGpu, line_of, python

STEPS = """
    import time
    import fake_device as device

    def größe():
        device.launch("wide", 300)  # wide
        [device.launch("same", 100) for _ in range(2)]  # listed
        {padding}
        device.launch(  # long call
            "same",
            100,
        )

    def batches():
        while True:
            time.sleep(0.02)  # stall
            yield device.launch("same", 100)  # generated

    device.start()
    source = batches()
    for _ in device.steps():
        next(source)
        größe()
"""


@pytest.fixture
def gpu(tmp_path):
    return PythonGpu(tmp_path)


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13"])
def test_each_kernel_and_each_stall_has_its_line(gpu, version):
    # Long jumps in lines and in instructions each take several entries of a line table.
    padding = "\n" * 300 + " " * 8 + "total = " + " + ".join(["len(__name__)"] * 100)
    gpu.run(python(version), gpu.write(STEPS.replace("{padding}", padding)))
    lines = {"wide": 300e3, "listed": 200e3, "long call": 100e3, "generated": 100e3}
    assert {line: gpu.per_step("time_ns", line) for line in lines} == approx(lines)
    (site,) = [each for each in gpu.sites("wide") if each["time_ns"]]  # samples can add sites with idle time alone
    assert (site["function"], site["pass"], site["library_function"]) == ("größe", None, "launch")
    idle = {site["line"]: site["idle_ns"] for site in reversed(gpu.first()["sites"])}
    assert max(idle, key=idle.get) == line_of(gpu.script, "stall")
    assert "no_labels" not in gpu.report()["warning_ids"]


def test_an_unknown_version_goes_without_and_says_so(gpu):
    gpu.run(python("3.14"), gpu.write(STEPS.replace("{padding}", "")))
    assert gpu.first()["sites"] == [] and gpu.first()["steps"] >= 3
    assert "Python 3.9 to 3.13, and this is 3.14" in gpu.warnings()
    assert "no_labels" in gpu.report()["warning_ids"]


def test_no_python_leaves_the_agent_out(gpu):
    gpu.run(python("3.12"), gpu.write(STEPS.replace("{padding}", "")), flags=["--no-python"])
    assert gpu.first()["sites"] == [] and gpu.records("Labels") == [] and gpu.calls("label") == 0
    assert gpu.first()["categories"] == [
        {"name": "unknown", "time_ns": approx(7e5 * gpu.first()["steps"]), "flops": None, "bytes": None}
    ]


def test_a_graph_takes_the_lines_of_its_capture_even_between_periods(gpu):
    script = """
        import os, signal, time
        import fake_device as device
        device.start()
        with device.capture():
            device.launch("same", 100)  # first
            device.launch("same", 300, grid=7)  # second
            device.launch("same", 500)  # third
        os.kill(os.getppid(), signal.SIGUSR1)
        while open(os.environ["FAKE_CALLS"]).read().splitlines().count("label") < 2:
            time.sleep(0.01)
        for _ in device.steps():
            device.replay()  # replay
            time.sleep(0.002)
    """
    gpu.run(python("3.12"), gpu.write(script), flags=["--delay", 1e6])
    lines = {"first": 100e3, "second": 300e3, "third": 500e3, "replay": 0}
    assert {line: gpu.per_step("time_ns", line) for line in lines} == approx(lines)


def test_timed_steps_do_not_take_the_lines_of_a_warm_up_loop(gpu):
    script = """
        import time
        import fake_device as device
        device.start()
        for _ in range(100):
            device.launch("first", 100), device.launch("second", 100)  # warm-up
        for _ in device.steps():
            device.launch("first", 100), device.launch("second", 100)  # main
            time.sleep(0.001)
    """
    gpu.run(python("3.12"), gpu.write(script))
    assert (gpu.per_step("time_ns", "main"), gpu.sites("warm-up")) == (approx(200e3), [])


def test_work_that_begins_later_is_labelled_then(gpu):
    script = """
        import time
        import fake_device as device
        device.start()
        for _ in device.steps(3):
            device.launch("early", 4000)
            time.sleep(0.004)
        while not device.labelling():
            device.launch("late", 4000)
            time.sleep(0.004)
        for _ in device.steps(3):
            device.launch("late", 4000)  # late
            time.sleep(0.004)
    """
    gpu.run(python("3.12"), gpu.write(script), flags=["--trace-all", "--delay", 0])
    assert gpu.calls("label") == 2
    assert sum(site["time_ns"] for site in gpu.sites("late")) >= 3 * 4e6


def test_the_agents_tables_stay_out_of_the_programs_heap(gpu):
    script = """
        import ctypes, fake_device as device
        class Heap(ctypes.Structure):
            _fields_ = [("others", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("rest", ctypes.c_size_t * 2)]
        measure = ctypes.CDLL(None).mallinfo2
        measure.restype = Heap
        device.start()
        lines = [compile("device.launch('one', 1)", f"{number}.py", "exec") for number in range(10_000)]
        before = measure().in_use
        for line in lines:
            exec(line)
        print(measure().in_use - before)
    """
    grown = int(gpu.run(python("3.12"), gpu.write(script)).stdout)
    assert sum(len(labels.frames) for labels in gpu.records("Labels")) >= 10_000 and grown < 1e6


def test_a_native_program_has_its_launching_function(tmp_path):
    gpu = FakeGpu(tmp_path)
    gpu.run(PROGRAM, "steps:20", flags=["--no-counters"])
    (site,) = gpu.report()["gpus"][0]["sites"]
    assert (site["file"], site["function"], site["line"]) == (str(PROGRAM), "fake_cuda::launch", None)


def test_no_counters_samples_none_and_does_not_warn_of_it(tmp_path):
    gpu = FakeGpu(tmp_path)
    with gpu.running(flags=["--no-counters"]):
        gpu.wait_for_call("rest")
    assert gpu.records("Burst") == [] and gpu.calls("burst 0") == 0
    assert "missing_counters" not in gpu.report()["warning_ids"] and "--no-counters" in gpu.report()["learn_more"]
