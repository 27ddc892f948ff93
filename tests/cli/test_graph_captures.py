"""A trace of a graph's capture lends its operators and shapes to a trace of its replay."""

import pytest
from engines import KV_BYTES, WEIGHTS, Server, launches, phases
from harness import DATA, gpuwhy, gpuwhy_json, shared
from pytest import approx

NAMED = pytest.mark.parametrize("named", [False, True], ids=["cuda", "rocm"])


def report_of(capture, replay, tmp_path):
    return gpuwhy_json("report", capture.save(tmp_path / "capture.json"), replay.save(tmp_path / "replay.json"))


def replays(*batches):
    server = Server()
    for batch in batches * 3:
        server.decode(batch, graph=True)
    return server


def rows_of(phase):
    """That the matmuls of a step were taken to have."""
    return phase["flops"] and round((phase["flops"] / phase["steps"] - phase["batch"] * 65.536e6) / 2 / WEIGHTS)


@NAMED
def test_each_replay_takes_the_smallest_capture_that_holds_it(named, tmp_path):
    capture = Server()
    for batch in (32, 16, 8, 1):
        capture.capture(launches(batch, 0), named)
    report = report_of(capture, replays(1, 8, 13), tmp_path)
    assert (len(report["gpus"]), report["warnings"]) == (1, [])
    assert {batch: rows_of(phase) for (_, batch), phase in phases(report).items()} == {1: 1, 8: 8, 13: 16}
    assert phases(report)["decode", 8]["bytes"] == approx(3 * (2 * WEIGHTS + 8000 * KV_BYTES), rel=0.01)


@NAMED
def test_a_capture_for_another_batch_is_not_used_and_that_is_counted(named, tmp_path):
    report = report_of(Server().capture(launches(32, 0), named), replays(8, 32, 48), tmp_path)
    assert {batch: rows_of(phase) for (_, batch), phase in phases(report).items()} == {8: None, 32: 32, 48: None}
    assert "6 of 9 graph replays" in report["warnings"][0]


@NAMED
def test_a_capture_of_another_model_is_not_used(named, tmp_path):
    other = [(op, inputs, "other" + kernel, time) for op, inputs, kernel, time in launches(8, 0)]
    # As many launches, but in layers of four.
    other = [each for each in other if each[0]][:4] * 5
    report = report_of(Server().capture(other, named), replays(8), tmp_path)
    assert (report["gpus"][0]["flops"], report["warning_ids"]) == (None, ["missing_data"])


def test_without_an_engine_s_batch_two_captures_that_fit_are_ambiguous(tmp_path):
    replay = Server().replay(launches(8, 0)).replay(launches(8, 0))
    capture = Server().capture(launches(8, 0))
    assert report_of(capture, replay, tmp_path)["gpus"][0]["flops"] == 2 * 8 * 2 * WEIGHTS
    assert report_of(capture.capture(launches(16, 0)), replay, tmp_path)["gpus"][0]["flops"] is None


def test_one_trace_may_hold_both(tmp_path):
    server = Server().capture(launches(8, 0)).decode(8, graph=True).decode(8, graph=True)
    assert rows_of(phases(server.report(tmp_path))["decode", 8]) == 8


def test_each_rank_takes_its_own_capture(tmp_path):
    for rank in (0, 1):
        Server(rank=rank).capture(launches(8 + rank, 0)).kernel("fill", 1).save(tmp_path / f"capture{rank}.json")
        Server(rank=rank).replay(launches(8, 0)).save(tmp_path / f"replay{rank}.json")
    assert [gpu["flops"] / 2 / WEIGHTS for gpu in gpuwhy_json("report", tmp_path)["gpus"]] == [8, 9]


def test_a_capture_alone_says_what_it_is(tmp_path):
    refusal = gpuwhy("report", Server().capture(launches(8, 0)).save(tmp_path / "capture.json"), status=2).stderr
    assert "replay beside it" in refusal
    assert "replay beside it" in gpuwhy("report", DATA / "serving/h200_capture.json.zst").stderr


def test_a_real_capture_on_cuda_fits_its_three_graphs():
    """tests/gpu/workloads/server.py --trace, on an H200."""
    report = gpuwhy_json("report", *(DATA / f"serving/h200_{part}.json.zst" for part in ("replay", "capture")))
    weights = 2 * (16 * 2048 * (4096 + 2048 + 3 * 8192) + 2048 * 32000)
    for batch in (1, 8, 32):
        assert phases(report)["decode", batch]["bytes"] / 3 == approx(weights + batch * 1026 * 65536, rel=0.05)


def public_decode(replay, capture):
    paths = shared(f"samples/kineto/{replay}.json.gz"), shared(f"samples/kineto/graph_capture/{capture}.json.gz")
    report = gpuwhy_json("report", *paths)
    [gpu] = report["gpus"]
    [phase] = gpu["phases"]
    assert (phase["name"], phase["batch"], phase["steps"], gpu["startup_ns"]) == ("decode", 32, 1, None)
    assert gpu["ledger_ns"]["unknown"] < 0.05 * gpu["window_busy_ns"]
    assert report["plan"][0]["action"] == "batch_requests" and "compile" not in str(report["plan"] + report["findings"])
    return gpu, phase["bytes"], [entry["action"] for entry in report["plan"]]


def test_sglang_s_decode_step_reads_qwen3_8b_and_its_cache():
    gpu, read, _ = public_decode("tracelens_mi300x_sglang_decode_graph", "sglang_decode_bs32")
    weights = 36 * 4096 * (6144 + 4096 + 3 * 12288) + 4096 * 151936
    assert read == approx(2 * weights + 32785 * 36 * 2 * 8 * 128 * 2, rel=0.03)
    assert max(gpu["sites"], key=lambda site: site["time_ns"])["module"].startswith("MergedColumnParallelLinear")


def test_vllm_s_decode_step_reads_gpt_oss_20b_and_its_cache():
    _, read, actions = public_decode("tracelens_mi300_vllm_decode_graph", "vllm_decode")
    experts = 24 * 32 * 3 * 2880 * 2880 * 17 / 32
    others = 2 * (24 * 2880 * (5120 + 4096 + 32) + 2880 * 201088)
    cache = 12 * (55086 + 32 * 128) * 2 * 8 * 64 * 2  # every other layer looks at 128 tokens
    assert read == approx(experts + others + cache, rel=0.1)
    assert actions == ["batch_requests", "faster_experts"]  # its weights have 4 bits already
