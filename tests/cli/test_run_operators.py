"""Operators and shapes in a recording, from the NVTX labels of torch.autograd.profiler.emit_nvtx."""

import pytest
from harness import gpuwhy_json, shared
from pytest import approx
from recording_file import record, write

T0 = 1_800_000_000 * 10**9
MS = 10**6
GEMM = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_nn"
MM = "aten::mm, seq = 1, op_id = 2, sizes = [[4096, 1024], [1024, 4096]], input_op_ids = [(0,-1), (0,-1)]"
MM_FLOPS = 2 * 4096 * 1024 * 4096
NAMES = [GEMM, "splitKreduce_kernel", "cudaLaunchKernel", "gpuwhy.step", MM]


def report_of(tmp_path, grids, labels):
    """Each step is 2 ms: a matmul with one of `grids`, and its reduction. `labels` are stretches in milliseconds."""
    work, calls = [], []
    for i in range(2 * len(grids)):
        shape = {"grid_x": grids[i // 2], "grid_y": 1, "grid_z": 1, "block_x": 128, "block_y": 1, "block_z": 1}
        work.append(record("Work", start=T0 + i * MS + 300, duration=MS - 400, name=i % 2, correlation=i, **shape))
        calls.append(record("Call", start=T0 + i * MS + 100, duration=50, name=2, correlation=i))
    ranges = [(3, 0, 2 * i, 2 * i + 2) for i in range(len(grids))] + [(4, 1, *label) for label in labels]
    marks = [
        record("Mark", time=T0 + time, begins=begins, name=name, key=key)
        for name, key, start, end in ranges
        for begins, time in ((1, start * MS + key), (0, end * MS - 200 - key))
    ]
    records = [
        record("Start", time=T0, keep_startup=1),
        record("Device", name="NVIDIA H200"),
        record("Process", pid=1),
        record("Names", names=NAMES),
        record("Window", time=T0, opens=1),
        record("Activity", work=work, calls=calls, marks=marks),
        record("End", time=T0),
    ]
    (card,) = gpuwhy_json("report", write(tmp_path / "job.gpuwhy", records))["gpus"]
    return card


def test_labels_give_operators_shapes_and_flops_but_no_bytes(tmp_path):
    card = report_of(tmp_path, [1024] * 5, [(2 * i, 2 * i + 2) for i in range(5)])
    gemm = next(kernel for kernel in card["kernels"] if kernel["name"] == GEMM)
    assert (gemm["operator"], gemm["shapes"], gemm["bytes"]) == ("aten::mm", "[4096,1024]x[1024,4096]", None)
    assert card["flops"] == approx(card["steps"] * MM_FLOPS)


def test_a_step_without_labels_takes_them_only_from_one_with_the_same_kernels_and_grids(tmp_path):
    card = report_of(tmp_path, [1024, 1024, 1024, 512, 1024, 1024], [(4, 6)])
    assert card["flops"] == approx((card["steps"] - 1) * MM_FLOPS)


def test_an_operator_across_two_steps_is_lent_to_none(tmp_path):
    assert report_of(tmp_path, [1024] * 6, [(4, 7)])["flops"] == approx(MM_FLOPS)


@pytest.fixture(scope="module")
def bert():
    """Three of its 60 steps have labels."""
    return gpuwhy_json("report", shared("recorded/h200_observer/observer.gpuwhy"))


def test_a_real_run_has_the_flops_of_its_model(bert):
    tokens, width, vocabulary, sequence, layers = 32 * 512, 768, 30522, 512, 6
    weights = layers * 12 * width**2 + width**2 + width * vocabulary
    forward = 2 * tokens * (weights + layers * 2 * sequence * width)
    (card,) = bert["gpus"]
    assert card["flops"] / card["steps"] == approx(3 * forward, rel=1e-6)
    wheres = {finding["id"]: finding["where"] for finding in bert["findings"]}
    assert wheres["misaligned_shapes"] == "aten::addmm [16384,768]x[768,30522]"


def test_counters_give_the_bytes_that_labels_cannot(bert):
    kernels = bert["gpus"][0]["kernels"]
    scores = next(kernel for kernel in kernels if kernel["shapes"] == "[384,512,64]x[384,64,512]")
    assert scores["bytes"] / scores["calls"] == approx(384 * 512 * (64 + 64 + 512) * 2, rel=0.1)
    # The two kernels of one operator each keep their own traffic.
    norms = [kernel for kernel in kernels if kernel["operator"] == "aten::native_layer_norm_backward"]
    assert len(norms) == 2
    for kernel in norms:
        assert kernel["gbps"] / bert["gpus"][0]["peak_gbps"] == approx(kernel["dram_active"], abs=0.03)
