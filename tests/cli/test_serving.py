"""The phases of a language model's steps, and advice in an engine's own terms."""

import json
import random

import pytest
from engines import HEAD, HEADS, KV_BYTES, KV_HEADS, LAYERS, PAGED, WEIGHTS, Server, generate, launches, phases, plan
from harness import DATA, gpuwhy, gpuwhy_json, page_data, shared
from pytest import approx
from traces import ids, tensor

RECORDED = DATA / "serving/h200_server.gpuwhy"
ANNOUNCED = {
    "execute_context_2(6144)_generation_0(0)": ("prefill", 2, 6144),
    "execute_context_2(6144)_generation_3(3)": ("mixed", 5, 6147),
    "execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk55086sqsq32sqsk55086)": ("decode", 32, 32),
    "step[DECODE bs=32]": ("decode", 32, 32),
    "step[EXTEND bs=15 toks=15360]": ("prefill", 15, 15360),
    "step[MIXED bs=7]": ("mixed", 7, None),
    "step[MIXED bs=3 c=1 g=2 c_sq=9 c_sk=9 c_sqsq=81 c_sqsk=81 g_sq=2 g_sk=8 g_sqsq=2 g_sqsk=8]": ("mixed", 3, 11),
    "step[VERIFY bs=4]": ("decode", 4, None),
    "step[VERIFY bs=4 g_sq=16 g_sqsq=64 g_sqsk=400 g_sk=100 forward_id=9]": ("decode", 4, 16),
    "[Executor] _forward_step 7: 0 ctx reqs, 32 gen reqs": ("decode", 32, 32),
    "[Executor] _forward_step 7: 2 ctx reqs, 0 gen reqs": ("prefill", 2, None),
    "[Executor] _forward_step 7: 2 ctx reqs, 900 ctx tokens, 5 gen reqs": ("mixed", 7, 905),
}


def repeated(name, rows=8, **options):
    server = Server()
    for _ in range(3):
        server.serve(name, rows, **options)
    return server


@pytest.mark.parametrize("name", ANNOUNCED)
def test_each_engine_s_range_gives_the_phase_the_batch_and_the_tokens(name, tmp_path):
    phase, batch, tokens = ANNOUNCED[name]
    [found] = repeated(name).report(tmp_path)["gpus"][0]["phases"]
    assert (found["name"], found["batch"], found["steps"], found["tokens"]) == (phase, batch, 3, tokens and 3 * tokens)
    assert found["tokens_per_second"] == (tokens and approx(3e9 * tokens / found["window_ns"], rel=1e-4))


@pytest.mark.parametrize(
    "name",
    [
        "step[IDLE bs=0]",
        "step[DRAFT bs=4]",
        "step[DECODE bs=-3]",
        "step[DECODE bs=" + "9" * 30 + "]",
        "step[",
        "execute_",
    ]
    + ["execute_context_0(0)_generation_0(0)", "execute_context_1(5)", "[Executor] _forward_step 7: gen reqs"],
)
def test_a_range_that_tells_no_batch_makes_no_phase(name, tmp_path):
    assert repeated(name).report(tmp_path)["gpus"][0]["phases"] == []


@pytest.mark.parametrize("seed", range(6))
def test_the_phases_add_up_to_the_whole_ledger(seed, tmp_path):
    dice, server, steps = random.Random(seed), Server(), {}
    for _ in range(20):
        batch, options = dice.choice([1, 4, 16]), {"pace": dice.choice([0, 40]), "wait": dice.random() < 0.5}
        key = ("prefill" if dice.random() < 0.2 else "decode", batch)
        server.prefill(batch, 512 * batch, **options) if key[0] == "prefill" else server.decode(batch, **options)
        steps[key] = steps.get(key, 0) + 1
        server.pause(dice.choice([0, 300]))
    report = server.report(tmp_path)
    gpu, found = report["gpus"][0], phases(report)
    assert {key: phase["steps"] for key, phase in found.items()} == steps
    assert all(sum(phase["ledger_ns"].values()) == phase["window_ns"] for phase in found.values())
    for line, ns in gpu["ledger_ns"].items():
        assert sum(phase["ledger_ns"][line] for phase in found.values()) == approx(ns, abs=20)
    assert sum(phase["flops"] for phase in found.values()) == approx(gpu["flops"], rel=1e-4)


def test_a_decode_step_reads_its_weights_and_its_requests_cache(tmp_path):
    server = Server()
    for batch in (1, 8, 64):
        for length in (1000, 2000, 3000):
            server.decode(batch, length)
    for (_, batch), phase in phases(server.report(tmp_path)).items():
        bytes_read = 2 * WEIGHTS + batch * 2000 * KV_BYTES
        assert phase["bytes"] / 3 == approx(bytes_read, rel=0.02)
        assert phase["flops"] / 3 == approx(batch * (2 * WEIGHTS + 4 * LAYERS * HEADS * HEAD * 2000), rel=1e-4)
        assert (phase["bound"], phase["roofline_share"]) == ("memory", approx(2500 / 3350, abs=0.04))


def attention_of(server, tmp_path):
    return next(row for row in server.report(tmp_path)["gpus"][0]["kernels"] if row["name"] == PAGED)


@pytest.mark.parametrize(("cache", "width"), [("c10::BFloat16", 2), ("c10::Float8_e4m3fn", 1), ("unsigned char", 1)])
def test_paged_attention_takes_its_widths_from_its_operator(cache, width, tmp_path):
    server, pages = Server(), tensor(9000, 16, 4, 64, dtype=cache)
    server.op("_vllm_fa3_C::fwd", [tensor(700, 16, 64), pages, pages, tensor(700, 16, 64)], (PAGED, 100))
    server.step("execute_700_context_2(sq700sk1700sqsq290000sqsk790000)_generation_0(sq0sk0sqsq0sqsk0)")
    row = attention_of(server, tmp_path)
    # Requests of 500 new tokens after 1,000 old ones, and of 200 new ones.
    pairs = sum(range(1001, 1501)) + sum(range(1, 201))
    assert (row["flops"], row["bytes"]) == (4 * 16 * 64 * pairs, 1700 * 2 * 4 * 64 * width + 2 * 700 * 16 * 64 * 2)
    assert row["evidence"] == "inferred"


def test_attention_without_lengths_or_over_a_window_is_unknown(tmp_path):
    assert attention_of(repeated("step[DECODE bs=8]", keys=80000), tmp_path)["bytes"] is None
    work, server = launches(8, 80000), Server()
    work[1] = (None, None, "kernel_unified_attention_2d", work[1][3] * 0.4)
    server.eager(work).step("step[DECODE bs=8 g_sq=8 g_sqsq=8 g_sqsk=80000 g_sk=80000]")
    rows = {row["name"]: row for row in server.report(tmp_path)["gpus"][0]["kernels"]}
    assert rows["kernel_unified_attention_2d"]["bytes"] is None
    assert rows[PAGED]["bytes"] == approx((LAYERS - 1) * 80000 * 2 * KV_HEADS * HEAD * 2, rel=0.01)


def test_the_work_of_a_graph_without_shapes_is_unknown_and_not_small(tmp_path):
    [phase] = repeated("step[DECODE bs=8]", graph=True).report(tmp_path)["gpus"][0]["phases"]
    assert [phase[key] for key in ("flops", "bytes", "measured_bytes", "bound", "roofline_share")] == [None] * 5


def test_an_engine_s_first_prefill_is_not_start_up(tmp_path):
    server = Server().prefill(4, 16384, pace=2000)
    for _ in range(8):
        server.decode(4)
    report = server.report(tmp_path)
    assert report["gpus"][0]["startup_ns"] is None
    assert {key: phase["steps"] for key, phase in phases(report).items()} == {("prefill", 4): 1, ("decode", 4): 8}


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize("calls", [1, 3])
def test_a_plain_generate_gets_its_phases_from_shapes(calls, cached, tmp_path):
    server = Server()
    for _ in range(calls):
        generate(server.pause(20000), batch=2, prompt=4000, reply=12, cached=cached)
    found = phases(server.report(tmp_path))
    assert set(found) == {("prefill", 2), ("decode", 2)}
    prefills, decodes = found["prefill", 2], found["decode", 2]
    assert (prefills["tokens"], decodes["tokens"]) == (8000 * prefills["steps"], 2 * decodes["steps"])
    assert prefills["ledger_ns"]["host_stall"] == 0
    assert decodes["steps"] >= 11


def test_a_prefill_marked_as_the_first_of_its_tokens_is_kept(tmp_path):
    server = Server()
    for rows in [8000] + [1] * 6:
        generate(server, batch=1, prompt=rows, reply=1).step()
    report = server.report(tmp_path)
    assert (report["gpus"][0]["steps"], phases(report)["prefill", 1]["tokens"]) == (7, 8000)


def test_a_classifier_has_no_phases(tmp_path):
    server = Server()
    for _ in range(6):
        generate(server, batch=16, prompt=128, reply=1)
    assert server.report(tmp_path)["gpus"][0]["phases"] == []


def test_waiting_for_requests_is_in_no_phase_and_is_not_the_scheduler_s_fault(tmp_path):
    server = Server()
    for _ in range(3):
        server.prefill(1, 2048).decode(1).decode(1).pause(500_000)
    report = server.report(tmp_path)
    assert (ids(report)[0], report["plan"][0]["action"]) == ("no_requests", "feed_gpu")
    assert "input_stall" not in ids(report)
    assert sum(phase["window_ns"] for phase in phases(report).values()) < 0.03 * report["gpus"][0]["window_ns"]


@pytest.mark.parametrize("pause", [600, 8000])
def test_time_between_steps_is_the_scheduler_s(pause, tmp_path):
    server = Server()
    for _ in range(8):
        server.decode(8, graph=True).pause(pause)
    report = server.report(tmp_path)
    assert phases(report)["decode", 8]["between_steps_ns"] == approx(7 * pause * 1000, rel=0.02)
    assert "--disable-overlap-schedule" in plan(report)["prepare_ahead"]["fix"]
    assert "no_requests" not in ids(report)


DECODES = {
    "vllm": "execute_{0}_context_0(sq0sk0sqsq0sqsk0)_generation_{0}(sq{0}sk{1}sqsq{0}sqsk{1})",
    "sglang": "step[DECODE bs={0} g_sq={0} g_sqsq={0} g_sqsk={1} g_sk={1}]",
    "tensorrt": "[Executor] _forward_step 1: 0 ctx reqs, {0} gen reqs",
}


@pytest.mark.parametrize(
    ("engine", "batching", "weights", "cache"),
    [
        ("vllm", "--max-num-seqs past 16", "--quantization fp8", "--kv-cache-dtype fp8."),
        ("sglang", "--max-running-requests past 16", "--quantization fp8", "--kv-cache-dtype fp8_e4m3"),
        ("tensorrt", "--max_batch_size past 16", "Model Optimizer", None),
    ],
)
def test_decoding_is_advised_in_the_engine_s_flags(engine, batching, weights, cache, tmp_path):
    report = repeated(DECODES[engine].format(16, 64000), 16, keys=64000).report(tmp_path)
    entries = plan(report)
    assert batching in entries["batch_requests"]["fix"] and weights in entries["quantize_weights"]["fix"]
    assert cache in entries["quantize_kv_cache"]["fix"] if cache else "quantize_kv_cache" not in entries
    assert not any(entry["automatic"] for entry in entries.values())
    assert "torch." not in json.dumps([report["plan"], report["findings"]])


def test_a_batch_beyond_the_graphs_names_the_size_to_capture(tmp_path):
    server = Server()
    for _ in range(4):
        server.decode(64, graph=True).decode(96, pace=300)
    entry = plan(server.report(tmp_path))["cuda_graphs"]
    assert entry["parameters"] == {"from": 64, "to": 96}
    assert "--cuda-graph-max-bs-decode to 96" in entry["fix"]


def test_small_chunks_of_a_prefill_are_told_from_short_prompts(tmp_path):
    chunked, short = Server(), Server()
    for _ in range(6):
        chunked.prefill(1, 128)
        short.prefill(1, 128).decode(1)
    assert "--chunked-prefill-size from 128 to 256" in plan(chunked.report(tmp_path))["larger_chunks"]["fix"]
    assert "larger_chunks" not in plan(short.report(tmp_path))


def test_a_first_step_without_tokens_is_no_chunk(tmp_path):
    server = Server().serve("step[EXTEND bs=1 toks=0]", 128)
    for _ in range(6):
        server.prefill(1, 128).decode(1)
    assert "larger_chunks" not in plan(server.report(tmp_path))


def test_replies_that_stand_still_for_prefills_could_share_their_steps(tmp_path):
    held, alone = Server(), Server()
    for _ in range(6):
        held.prefill(1, 512).decode(16, length=100)
        alone.prefill(1, 512).decode(1, length=100)
    assert "--enable-mixed-chunk" in plan(held.report(tmp_path))["mix_prefill"]["fix"]
    assert "mix_prefill" not in plan(alone.report(tmp_path))


def test_the_public_prefill_gets_its_rate_and_advice_on_its_matmuls():
    report = gpuwhy_json("report", shared("samples/kineto/tracelens_mi300x_sglang_prefill.json.gz"))
    [phase] = report["gpus"][0]["phases"]
    assert (phase["name"], phase["batch"], phase["tokens"], phase["bound"]) == ("prefill", 15, 15360, "math")
    assert phase["tokens_per_second"] == approx(15360 / 0.4936, rel=0.01)
    # Qwen3-8B: 36 layers, and prompts of 1,024 tokens.
    layer = 4096 * (6144 + 4096 + 3 * 12288)
    assert phase["flops"] == approx(36 * 15360 * (2 * layer + 4 * 4096 * 1025 / 2), rel=0.001)
    assert ids(report) == ["prefill_bound"]
    assert list(plan(report)) == ["quantize_weights", "tune_matmuls"]


def test_a_real_server_s_measured_bytes_are_its_weights_and_cache():
    """tests/gpu/workloads/server.py on an H200."""
    report = gpuwhy_json("report", RECORDED)
    weights = 2 * (16 * 2048 * (4096 + 2048 + 3 * 8192) + 2048 * 32000)
    for batch in (1, 8, 32):
        phase = phases(report)["decode", batch]
        read = weights + batch * 1032.5 * 16 * 2 * 1024 * 2
        assert [phase[key] / phase["steps"] for key in ("measured_bytes", "bytes")] == approx([read] * 2, rel=0.06)
        assert phase["flops"] / phase["steps"] == approx(batch * (weights + 16 * 4 * 2048 * 1032.5), rel=0.02)
        assert phases(report)["prefill", batch]["tokens"] == 5 * batch * 1024
    assert "quantize_weights" in plan(report)


def test_the_page_plots_time_per_token_beside_the_roof(tmp_path):
    gpuwhy("report", RECORDED, "--html", tmp_path / "page.html")
    decode, prefill = page_data(tmp_path / "page.html")["gpus"][0]["phases"]["cards"]
    taken, roof = (series["points"] for series in decode["series"])
    assert [point[0] for point in taken] == [point[0] for point in roof] == [1, 8, 32]
    assert roof[0][1] == approx(2.2e9 / 4.8e6, rel=0.03) and all(a[1] > b[1] for a, b in zip(taken, roof))
    assert "prefill" in prefill["title"]


def served(path, prefills, batch, pace=0):
    server = Server()
    for _ in range(prefills):
        server.prefill(1, 4096, pace=pace)
    for _ in range(24):
        server.decode(batch, length=100, pace=pace)
    return server.save(path)


@pytest.mark.parametrize(
    ("after", "verdict"),
    [((1, 32), "noise"), ((1, 32, 90), "slower"), ((8, 64), "faster")],
    ids=["fewer_prefills", "fewer_prefills_and_slower", "larger_batch"],
)
def test_diff_compares_the_time_for_the_same_tokens(after, verdict, tmp_path):
    runs = served(tmp_path / "a.json", 8, 32), served(tmp_path / "b.json", *after)
    diff = gpuwhy_json("diff", *runs, "--fail-if-slower", "5%", status=int(verdict == "slower"))
    assert diff["verdict"] == verdict
    assert (diff["time_ns"]["after"] < diff["time_ns"]["before"]) == (verdict != "faster")
    assert {phase["name"] for phase in diff["phases"]} == {"prefill", "decode"}


def test_the_true_step_time_shrinks_the_scheduler_s_part_of_the_plan(tmp_path):
    server = Server()
    for _ in range(12):
        server.decode(8, graph=True).pause(3000)
    report = server.report(tmp_path, "--step-ms", 2)
    assert report["plan_basis"]["length_ns"] == approx(2e6, rel=0.05)
    assert "prepare_ahead" in plan(report) and "input_stall" not in ids(report)


def test_a_range_of_an_engine_keeps_its_attention_and_its_flags(tmp_path):
    name = DECODES["vllm"].format(16, 64000)
    report = repeated(name, 16, keys=64000).report(tmp_path, "--range", name)
    assert report["gpus"][0]["ledger_ns"]["unknown"] == 0
    assert "--max-num-seqs" in plan(report)["batch_requests"]["fix"]
