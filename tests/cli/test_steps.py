"""Which stretch of a trace is accounted for, and how its time is shared."""

import pytest
from harness import gpuwhy_json, shared
from traces import ALL_REDUCE, Trace, repeat


def gpu_of(trace, folder):
    return trace.report(folder)["gpus"][0]


def model(trace, layers=6):
    trace.kernel("embed", 50)
    for _ in range(layers):
        trace.kernel("first", 100).kernel("second", 200)
    return trace.kernel("head", 150)


def test_a_step_ends_with_its_gpu_work(tmp_path):
    gpu = gpu_of(repeat(model), tmp_path)
    assert (gpu["steps"], gpu["window_busy_ns"]) == (3, 3 * 2_000_000)


def test_work_launched_before_the_first_step_is_left_out(tmp_path):
    trace = Trace().kernel("earlier", 5000).pause(10)
    trace.step_start = trace.host
    gpu = gpu_of(model(trace).step(), tmp_path)
    assert (gpu["window_ns"], gpu["busy_ns"]) == (2_000_000, 7_000_000)


def test_a_slow_first_step_is_start_up(tmp_path):
    trace = model(Trace().kernel("embed", 1).pause(900_000)).sync().step()
    for _ in range(3):
        model(trace).sync().step()
    gpu = gpu_of(trace, tmp_path)
    assert gpu["steps"] == 3
    assert gpu["startup_ns"] == pytest.approx(902e6, rel=0.01)


def test_ranges_named_like_steps_are_steps(tmp_path):
    trace = Trace()
    for number in range(2):
        model(trace).step(f"Iteration {number}")
    assert gpu_of(trace, tmp_path)["step_source"] == "marked ranges"


def test_repeating_kernels_are_steps(tmp_path):
    trace = Trace()
    for _ in range(5):
        model(trace)
    gpu = gpu_of(trace, tmp_path)
    assert (gpu["steps"], gpu["step_source"], gpu["window_ns"]) == (5, "repeating kernels", 10_000_000)


def test_the_layers_of_one_pass_are_not_steps(tmp_path):
    gpu = gpu_of(model(Trace(), layers=24), tmp_path)
    assert gpu["steps"] is None
    assert gpu["window_ns"] == gpu["span_ns"]


def test_compute_hides_collectives_which_hide_copies(tmp_path):
    trace = Trace().kernel("work", 100, at=2000).kernel(ALL_REDUCE, 150, stream=8, at=2000)
    trace.kernel("Memcpy HtoD (Pinned -> Device)", 180, category="gpu_memcpy", stream=9, at=2000, bytes=1 << 20)
    trace.kernel("work", 10, at=2200).kernel("work", 10, at=7210)
    lines = {line: ns // 1000 for line, ns in gpu_of(trace, tmp_path)["ledger_ns"].items() if ns}
    assert lines == {"unknown": 120, "communication": 50, "copies": 30, "launch_gaps": 20, "host_stall": 5000}


def test_one_block_leaves_the_other_sms_empty(tmp_path):
    gpu = gpu_of(Trace().kernel("spin", 13200, blocks=1), tmp_path)
    assert (gpu["ledger_ns"]["empty_sms"], gpu["ledger_ns"]["unknown"]) == (13_100_000, 100_000)
    assert gpu["flops"] is None


def training(trace, batches=1, optimizers=("Adam",)):
    for _ in range(batches):
        model(trace)
    for name in optimizers:
        start = trace.host
        trace.kernel("update", 30)
        trace.add("user_annotation", f"Optimizer.step#{name}.step", start, trace.host - start)
    return trace


@pytest.mark.parametrize("optimizers", [("Adam",), ("SparseAdam", "Adam"), ("Adam", "Adam", "SGD")])
def test_a_step_ends_with_its_last_optimizer_however_many_batches_it_had(tmp_path, optimizers):
    trace = Trace()
    for _ in range(6):
        training(trace, 8, optimizers)
    gpu = gpu_of(trace, tmp_path)
    calls = {kernel["name"]: kernel["calls"] / gpu["steps"] for kernel in gpu["kernels"]}
    assert gpu["steps"] >= 5 and (calls["head"], calls["update"]) == (8, len(optimizers))


def test_steps_that_never_repeat_come_from_the_optimizer(tmp_path):
    trace = Trace()
    for batches in (3, 7, 2, 11, 5, 17):
        training(trace, batches)
    gpu = gpu_of(trace, tmp_path)
    assert (gpu["steps"], gpu["step_source"]) == (5, "optimizer steps")


@pytest.mark.parametrize(("job", "step_ms"), [("moe_loop", 390), ("llama_generate.graph_again", 90)])
def test_recordings_whose_kernels_or_graphs_keep_changing_have_their_true_steps(job, step_ms):
    gpu = gpuwhy_json("report", shared(f"jobs/h200/{job}.gpuwhy"))["gpus"][0]
    assert gpu["window_ns"] / gpu["steps"] == pytest.approx(step_ms * 1e6, rel=0.15)
    assert gpu["window_ns"] > 3.5e9
