"""When an action is offered and what the replay makes of it, on traces whose answer can be worked out by hand."""

import random

import pytest
from harness import gpuwhy
from pytest import approx
from traces import FP32, H100, POINTWISE, Trace, repeat, tensor

SGEMM = "ampere_sgemm_128x128_nn"
TF32_GEMM = "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32"
SQUARES = [tensor(4096, 4096, dtype=FP32)] * 2


def plan_of(trace, folder, *flags):
    return {entry["action"]: entry for entry in trace.report(folder, *flags)["plan"]}


def text_of(trace, folder):
    return " ".join(gpuwhy("report", trace.save(folder / "trace.json")).stdout.split())


def fp32_training(trace):
    trace.op("aten::mm", SQUARES, (SGEMM, 40_000))
    start = trace.host
    trace.pause(1).kernel(POINTWISE, 10).pause(1)
    trace.add("user_annotation", "Optimizer.step#SGD.step", start, trace.host - start)


@pytest.mark.parametrize("card", ["Tesla V100-SXM2-32GB", "Tesla T4"])
def test_a_card_without_bfloat16_trains_in_float16_with_a_scaler(card, tmp_path):
    report = repeat(fp32_training, device={"id": 0, "name": card}).report(tmp_path)
    (entry,) = report["plan"]
    assert entry["parameters"] == {"dtype": "float16"} and "GradScaler" in entry["fix"]
    assert all("GradScaler" in each["fix"] and "bfloat16" not in each["fix"] for each in report["findings"])


def test_tf32_is_offered_only_while_it_is_off(tmp_path):
    assert list(plan_of(repeat(lambda t: t.op("aten::mm", SQUARES, (SGEMM, 3000))), tmp_path)) == ["autocast", "tf32"]
    assert list(plan_of(repeat(lambda t: t.op("aten::mm", SQUARES, (TF32_GEMM, 400))), tmp_path)) == ["autocast"]


def test_a_16_bit_model_with_one_wide_matmul_is_not_told_to_autocast(tmp_path):
    assert "autocast" not in plan_of(repeat(lambda t: t.matmul().op("aten::mm", SQUARES, (SGEMM, 3000))), tmp_path)


def test_autocast_is_not_offered_where_matrix_math_is_slight(tmp_path):
    trace = repeat(lambda t: t.op("aten::mm", [tensor(64, 64, dtype=FP32)] * 2, (SGEMM, 6)).kernel(POINTWISE, 900))
    assert "autocast" not in plan_of(trace, tmp_path)


def test_faster_kernels_save_only_until_the_host_sets_the_pace(tmp_path):
    def saving(host_us):
        def step(trace):
            for _ in range(50):
                trace.op("aten::mm", [tensor(1024, 1024, dtype=FP32)] * 2, (SGEMM, 60)).pause(host_us - 4)
            trace.sync()

        return plan_of(repeat(step), tmp_path, "--step-ms", 3.01)["tf32"]["saving"]

    assert saving(host_us=5) > 0.8
    assert saving(host_us=56) == approx(1 - 0.5 * 56 / 60, abs=0.03)  # the profiler doubles the host's time


def test_a_graph_saves_nothing_while_the_gpu_sets_the_pace(tmp_path):
    def launches(kernel_us):
        return repeat(lambda t: [t.kernel(POINTWISE, kernel_us).pause(18) for _ in range(200)] and t.sync())

    assert plan_of(launches(3), tmp_path, "--step-ms", 4)["cuda_graphs"]["saving"] == approx(0.83, abs=0.05)
    assert "cuda_graphs" not in plan_of(launches(30), tmp_path)


def test_no_graph_is_offered_where_shapes_change_from_step_to_step(tmp_path):
    def launches(blocks):
        trace = Trace()
        for count in blocks:
            for _ in range(200):
                trace.kernel(POINTWISE, 3, count).pause(18)
            trace.sync().step()
        return trace

    assert "cuda_graphs" in plan_of(launches([500] * 4), tmp_path)
    assert "cuda_graphs" not in plan_of(launches([500, 620, 710, 430]), tmp_path)


@pytest.mark.parametrize(("stalled", "expected"), [(range(6), ["move_host_work"]), ([2], [])])
def test_a_pause_is_ranked_only_if_it_recurs_and_names_no_loader_without_one(stalled, expected, tmp_path):
    trace = Trace()
    for step in range(6):
        trace.pause(30_000 if step in stalled else 1, "tokenize").matmul().sync().step()
    plan = plan_of(trace, tmp_path)
    assert list(plan) == expected
    assert not any("Loader" in entry["fix"] for entry in plan.values())


def test_nothing_is_ranked_in_a_run_too_short_to_judge(tmp_path):
    trace = Trace().op("aten::mm", SQUARES, (SGEMM, 3000))
    report = trace.report(tmp_path)
    assert (report["plan"], report["plan_total"], report["plan_basis"]["too_short"]) == ([], None, True)
    assert "too short" in text_of(trace, tmp_path)


def test_a_healthy_job_is_told_so(tmp_path):
    trace = repeat(lambda t: t.matmul())
    assert trace.report(tmp_path)["plan"] == []
    assert "This job is healthy" in text_of(trace, tmp_path)


def test_the_first_entry_says_how_much_could_not_be_judged(tmp_path):
    trace = repeat(lambda t: t.op("aten::mm", SQUARES, (SGEMM, 3000)).kernel("my_kernel", 7000))
    assert trace.report(tmp_path)["plan_basis"]["unjudged"] == approx(0.7, abs=0.01)
    assert text_of(trace, tmp_path).index("Too little is known of 70%") < text_of(trace, tmp_path).index(" 2. ")


def test_a_matmul_far_from_its_roof_may_have_no_faster_kernel(tmp_path):
    (entry,) = repeat(lambda t: t.matmul(length=8000)).report(tmp_path)["plan"]
    assert (entry["action"], entry["saving_low"]) == ("tune_matmuls", 0)
    assert "14% of its roof" in entry["reason"]


@pytest.mark.parametrize(("kernel", "offered"), [("nvjet_tst_64x8_64x16_4x1_v_bz_TNT", True), ("marlin_gemm", False)])
def test_quantized_weights_are_not_quantized_again(kernel, offered, tmp_path):
    trace = repeat(lambda t: t.kernel("vllm::reshape_and_cache_kernel", 3).matmul(m=1, length=50, kernel=kernel))
    report = trace.report(tmp_path)
    assert report["plan"][0]["action"] == "batch_requests"
    assert any("uantize" in entry["fix"] for entry in report["plan"]) == offered
    assert any("uantize" in finding["fix"] for finding in report["findings"]) == offered


@pytest.mark.parametrize("seed", range(20))
def test_any_trace_gives_a_ranked_plan_of_real_shares(seed, tmp_path):
    rng = random.Random(seed)
    moves = [
        lambda t: t.op("aten::mm", SQUARES, (SGEMM, rng.uniform(2500, 9000))),
        lambda t: t.matmul(length=rng.uniform(1500, 9000)),
        lambda t: t.kernel(POINTWISE, rng.expovariate(0.02), stream=rng.choice([7, 9])),
        lambda t: t.kernel("Memcpy DtoH (Device -> Pageable)", 300, category="gpu_memcpy", bytes=10**6).sync(),
        lambda t: t.kernel("Memcpy HtoD (Pageable -> Device)", 300, category="gpu_memcpy", bytes=10**6),
        lambda t: t.pause(rng.expovariate(1e-3)),
        lambda t: t.sync(),
    ]
    body = [moves[0], *rng.choices(moves, k=rng.randint(1, 40))]
    report = repeat(lambda t: [move(t) for move in body], steps=rng.randint(2, 6), device=H100).report(tmp_path)
    savings = [entry["saving"] for entry in report["plan"]]
    assert savings == sorted(savings, reverse=True)
    assert all(0 <= entry["saving_low"] <= entry["saving"] <= entry["saving_high"] < 1 for entry in report["plan"])
    assert all(0 <= cause < len(report["findings"]) for entry in report["plan"] for cause in entry["causes"])
