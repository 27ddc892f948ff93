"""Each rule finds its fault and keeps quiet without it. data/planted holds traces from benchmarks/planted_faults.py."""

import functools
import json

import pytest
from harness import DATA, ROOT, gpt2_trace, gpuwhy, gpuwhy_json, shared
from traces import ALL_REDUCE, BF16, FP32, GEMM, H100, POINTWISE, Trace, ids, repeat, tensor, value

PLANTED = json.loads((DATA / "planted/truth.json").read_text())
H200 = H100 | {"name": "NVIDIA H200"}
SOFTMAX = "void softmax_warp_forward<float, float, float, 10, false, false>(float*)"


@functools.cache
def first_finding(case):
    return gpuwhy_json("report", DATA / f"planted/{case}.json.zst")["findings"][0]


@pytest.mark.parametrize("case", PLANTED)
def test_a_planted_fault_comes_first_within_the_11_points_that_the_readme_claims(case):
    assert first_finding(case)["id"] == PLANTED[case]["finding"]
    assert first_finding(case)["saving"] == pytest.approx(PLANTED[case]["saving"], abs=0.11)


def test_the_range_holds_the_real_saving_of_every_planted_fault_but_attention_and_never_promises_too_much():
    assert [case for case in PLANTED if PLANTED[case]["saving"] < first_finding(case)["saving_low"]] == []
    beyond = {case for case in PLANTED if PLANTED[case]["saving"] > first_finding(case)["saving_high"]}
    assert beyond <= {"attention_1024", "attention_4096"}


def test_validation_md_has_what_is_predicted_for_the_planted_faults():
    page = (ROOT / "docs/validation.md").read_text()
    for case, truth in PLANTED.items():
        found = first_finding(case)
        predicted = f"{found['saving']:.0%} | {100 * found['saving_low']:.0f}-{found['saving_high']:.0%}"
        assert f"| `{case}` | `{found['id']}` | {predicted} | {truth['saving']:.0%} |" in page


def test_a_tuned_training_step_gets_no_finding(tmp_path):
    """It has what each rule looks for, in amounts that a good job has too."""

    def step(trace):
        trace.pause(40, "enumerate(DataLoader)#__next__")
        trace.kernel("Memcpy HtoD (Pinned -> Device)", 60, category="gpu_memcpy", bytes=1 << 21)
        for _ in range(6):
            trace.matmul().op("aten::gelu", [tensor(8448, 8192)], (POINTWISE, 95)).matmul()
            trace.kernel("pytorch_flash::flash_fwd_kernel", 400)
        trace.kernel(ALL_REDUCE, 3000, stream=9, at=trace.gpu - 3000)
        trace.kernel("multi_tensor_apply_kernel<FusedAdamMathFunctor<float> >", 900, 320).sync()

    report = repeat(step, steps=5).report(tmp_path)
    assert report["gpus"][0]["ledger_ns"]["useful"] > 0.5 * report["gpus"][0]["window_ns"]
    assert ids(report) == []


def test_the_log_of_an_h200_at_its_best_gets_no_finding():
    (phase,) = [
        each for each in map(json.loads, (DATA / "h200_known/phases.jsonl").open()) if "bf16_8192" in each["phase"]
    ]
    header, *rows = (DATA / "h200_known/nvml_gpm.csv").read_text().splitlines(keepends=True)
    settled = [row for row in rows if phase["from_ns"] + 0.5e9 < int(row.split(",")[0]) < phase["to_ns"]]
    report = gpuwhy_json("report", "-", "--gpu", "h200", stdin="".join([header, *settled]).encode())
    assert (report["gpus"][0]["telemetry"]["state"], ids(report)) == ("healthy", [])


def test_large_aligned_matmuls_are_healthy(tmp_path):
    trace = repeat(lambda t: t.matmul().matmul().matmul().sync())
    assert ids(trace.report(tmp_path)) == []
    assert "healthy" in gpuwhy("report", tmp_path / "trace.json").stdout


def test_unknown_kernels_are_not_called_healthy(tmp_path):
    path = repeat(lambda trace: trace.kernel("mystery", 5000)).save(tmp_path / "trace.json")
    assert "too little is known" in gpuwhy("report", path).stdout


def test_a_one_off_pause_is_reported_as_that(tmp_path):
    trace = Trace()
    for step in range(5):
        trace.matmul().sync().pause(50_000 if step == 2 else 1, "save checkpoint").step()
    report = trace.report(tmp_path)
    assert ids(report) == []
    assert "one-off pause of 50.0 ms in save checkpoint" in report["warnings"][0]


def test_a_loader_that_stalls_in_bursts_is_found(tmp_path):
    trace = Trace()
    for step in range(9):
        trace.pause(9000 if step % 3 == 2 else 1, "enumerate(DataLoader)#__next__").matmul().sync().step()
    finding = trace.report(tmp_path)["findings"][0]
    assert (finding["id"], finding["where"]) == ("input_stall", "DataLoader")


def test_small_gaps_rank_last_as_possibly_the_profilers(tmp_path):
    def step(trace):
        for _ in range(10):
            trace.op(
                "aten::mm", [tensor(512, 8192), tensor(8192, 5001)], ("cutlass_tensorop_bf16_s1688gemm_align1", 100)
            )
            trace.pause(170)

    first, last = repeat(step).report(tmp_path)["findings"]
    assert (first["id"], last["id"], last["maybe_profiler"]) == ("misaligned_shapes", "launch_bound", True)
    assert last["saving"] > first["saving"]


def test_a_few_rows_against_large_weights_are_decode_bound(tmp_path):
    report = repeat(lambda trace: trace.matmul(m=4, length=48)).report(tmp_path)
    assert ids(report)[0] == "decode_bound"
    assert report["findings"][0]["saving_low"] <= 0.5 < report["findings"][0]["saving"]


def test_a_softmax_of_four_rows_has_a_small_grid_and_is_no_attention(tmp_path):
    def step(trace):
        trace.matmul().op("aten::_softmax", [tensor(4, 1 << 22), value(-1)], (SOFTMAX, 3000, 4)).matmul()

    report = repeat(step).report(tmp_path)
    assert ids(report) == ["small_grid"]
    assert "4 blocks on 132 SMs" in report["findings"][0]["summary"]


def test_a_tile_too_many_is_wave_quantization(tmp_path):
    full = repeat(lambda trace: trace.matmul(m=1536, n=2816, k=32768, length=400)).report(tmp_path)
    over = repeat(lambda trace: trace.matmul(m=1544, n=2816, k=32768, length=800)).report(tmp_path)
    assert (ids(full), ids(over)) == ([], ["wave_quantization"])
    assert "1536 rows" in over["findings"][0]["fix"]
    assert over["findings"][0]["saving"] == pytest.approx(0.5, abs=0.1)


def test_without_shapes_a_finding_names_the_kernel_and_how_to_record_them(tmp_path):
    kernel = "cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1"
    (finding,) = repeat(lambda trace: trace.kernel(kernel, 5000)).report(tmp_path)["findings"]
    assert (finding["id"], finding["where"], finding["evidence"]) == ("misaligned_shapes", kernel, "inferred")
    assert "record_shapes=True" in finding["fix"]


@pytest.mark.parametrize(
    ("softmax", "found"), [(SOFTMAX, True), ("cunn_SoftMaxForward<LogSoftMaxForwardEpilogue>", False)]
)
def test_without_shapes_attention_is_told_from_a_loss(softmax, found, tmp_path):
    trace = repeat(lambda t: t.kernel(GEMM, 100).kernel(POINTWISE, 300).kernel(softmax, 400).kernel(GEMM, 100))
    assert ("unfused_attention" in ids(trace.report(tmp_path))) == found


def test_the_math_back_end_of_sdpa_is_unfused_attention_not_a_lack_of_tensor_cores(tmp_path):
    rows, columns, scores = (tensor(64, *dims, dtype=FP32) for dims in ((2048, 64), (64, 2048), (2048, 2048)))

    def step(trace):
        start = trace.host
        trace.pause(1).op("aten::bmm", [rows, columns], ("ampere_sgemm_128x128_nn", 900))
        trace.op("aten::_softmax", [scores], (SOFTMAX, 750))
        trace.op("aten::bmm", [scores, rows], ("ampere_sgemm_128x128_nn", 900))
        inputs = {"Input Dims": [[4, 16, 2048, 64]], "Input type": [BF16]}
        trace.add("cpu_op", "aten::_scaled_dot_product_attention_math", start, trace.host - start, inputs)

    (finding,) = repeat(step).report(tmp_path)["findings"]
    assert finding["id"] == "unfused_attention"
    assert "math back end" in finding["fix"]
    assert finding["saving"] > 0.9


def test_operators_of_different_sizes_are_no_chain(tmp_path):
    def chain(*sizes):
        def step(trace):
            for size in sizes:
                trace.op("aten::mul", [tensor(size << 20), value(2)], (POINTWISE, size * 1.5))

        return repeat(step).report(tmp_path)

    assert ids(chain(200, 300, 400)) == []
    (finding,) = chain(300, 300, 300)["findings"]
    assert finding["id"] == "fusion"
    assert finding["saving"] == pytest.approx(2 / 3, abs=0.03)


def real_saving_of_fused_adam(report, parameters):
    """If the job's step became the fused Adam kernel that an H200 ran for GPT-2's 124M parameters."""
    (real,) = gpuwhy_json("report", gpt2_trace("fused"))["gpus"]
    fused_ns = sum(kernel["time_ns"] for kernel in real["kernels"] if "FusedAdam" in kernel["name"]) / real["steps"]
    (gpu,) = report["gpus"]
    return 1 - fused_ns * parameters / 124e6 / (gpu["window_ns"] / gpu["steps"])


def streaming_us(parameters, accesses):
    """At the 4,200 GB/s at which an H200 runs a large ReLU."""
    return accesses * 4 * parameters / 4.2e6


def test_a_foreach_optimizer_is_told_to_fuse(tmp_path):
    def step(trace):
        for functor, accesses in {"Mul": 2, "Lerp": 3, "Addcmul": 3, "Sqrt": 2, "Div": 2, "Addcdiv": 4}.items():
            for _ in range(3):
                name = f"multi_tensor_apply_kernel<TensorListMetadata<2>, {functor}<float> >"
                trace.kernel(name, streaming_us(40e6, accesses), 320)

    report = repeat(step, device=H200).report(tmp_path)
    assert "fused=True" in report["findings"][0]["fix"]
    assert report["findings"][0]["saving"] == pytest.approx(real_saving_of_fused_adam(report, 3 * 40e6), abs=0.11)


def test_a_stall_on_both_sides_of_the_ledgers_threshold_counts_whole(tmp_path):
    trace = Trace()
    for pause in (4300, 5600, 4500, 5400, 4200, 5800):
        trace.pause(pause).matmul(length=5000, k=25600).sync().step()
    (finding,) = trace.report(tmp_path)["findings"]
    assert (finding["id"], finding["saving"]) == ("input_stall", pytest.approx(0.5, abs=0.05))


@pytest.mark.parametrize(("stalled", "found"), [({1, 4, 7, 10}, ["input_stall"]), ({1, 2, 3}, [])])
def test_a_pause_every_few_steps_recurs_but_warm_up_does_not(stalled, found, tmp_path):
    trace = Trace()
    for step in range(12):
        trace.matmul().sync().pause(6000 if step in stalled else 1).matmul().sync().step()
    assert ids(trace.report(tmp_path)) == found


@pytest.mark.parametrize(("allocating", "found"), [(4, ["input_stall"]), (3, [])])
def test_allocating_is_a_stall_only_in_every_step(allocating, found, tmp_path):
    trace = Trace()
    for step in range(4):
        trace.matmul().sync()
        if step < allocating:
            trace.add("cuda_runtime", "cudaFree", trace.host, 6000)
            trace.pause(6000)
        trace.step()
    report = trace.report(tmp_path)
    assert ids(report) == found
    assert all("empty_cache" in finding["fix"] for finding in report["findings"])


def test_host_work_after_each_of_many_syncs_is_the_syncs_doing(tmp_path):
    def step(trace):
        for _ in range(4):
            trace.matmul().matmul().sync().pause(2500)

    assert ids(repeat(step).report(tmp_path)) == ["host_sync"]


def test_advice_on_copies_follows_their_direction(tmp_path):
    def fix(name):
        trace = repeat(lambda t: t.matmul().kernel(name, 1500, category="gpu_memcpy", bytes=1 << 24))
        return trace.report(tmp_path)["findings"][0]["fix"]

    assert "the next batch" in fix("Memcpy HtoD (Pageable -> Device)")
    assert "Reduce results" in fix("Memcpy DtoH (Device -> Pageable)")


def test_the_hosts_pace_limits_what_faster_kernels_save(tmp_path):
    def first(host_pause):
        def step(trace):
            for _ in range(30):
                square = tensor(1152, 1152, dtype=FP32)
                trace.op("aten::mm", [square, square], ("ampere_sgemm_128x128_nn", 64)).pause(host_pause)
            trace.sync()

        return repeat(step).report(tmp_path)["findings"][0]

    quick, slow = first(1), first(55)
    assert quick["saving"] > 0.85
    assert slow["saving"] == pytest.approx(0.5, abs=0.1)
    assert slow["saving_high"] > 0.85
    assert "launches would then limit" in slow["caveat"]


def test_an_adapter_on_a_large_batch_is_not_decode_bound(tmp_path):
    def step(trace):
        trace.matmul(m=16896, n=2048, k=2048, length=200).matmul(m=16896, n=16, k=2048, length=24)

    assert "decode_bound" not in ids(repeat(step).report(tmp_path))


def test_operators_in_fp64_are_told_to_cast_unless_the_job_needs_it(tmp_path):
    trace = repeat(lambda t: t.op("aten::mul", [tensor(1 << 27, dtype="double"), value(2)], (POINTWISE, 740)).matmul())
    (finding,) = trace.report(tmp_path)["findings"]
    assert (finding["id"], finding["saving"]) == ("lower_precision", pytest.approx(370 / 2340, abs=0.01))
    assert ".float()" in finding["fix"]
    assert ids(trace.report(tmp_path, "--precision", "fp64")) == []


def test_one_update_over_a_list_of_tensors_is_no_chain(tmp_path):
    def step(trace):
        for _ in range(12):
            trace.op("aten::lerp_", [tensor(1 << 26), tensor(1 << 26), value(0.1)], (POINTWISE, 140))

    assert ids(repeat(step).report(tmp_path)) == []


def test_an_optimizers_loop_is_fused_for_each_parameter_not_across_them(tmp_path):
    weight = tensor(1 << 24, dtype=FP32)

    def step(trace):
        start = trace.host
        trace.pause(1)
        for _ in range(5):
            for name, operands in (("mul_", 1), ("lerp_", 2), ("addcmul_", 3), ("sqrt", 1), ("addcdiv_", 3)):
                trace.op(f"aten::{name}", [weight] * operands, (POINTWISE, streaming_us(1 << 24, operands + 1)))
        trace.add("user_annotation", "Optimizer.step#AdamW.step", start, trace.host - start)

    report = repeat(step, device=H200).report(tmp_path)
    (finding,) = report["findings"]
    assert finding["saving"] == pytest.approx(real_saving_of_fused_adam(report, 5 << 24), abs=0.11)


def test_layout_conversions_around_16_bit_convolutions_are_named(tmp_path):
    convert = "void cudnn::engines_precompiled::nchwToNhwcKernel<__nv_bfloat16, __nv_bfloat16, float>()"
    (finding,) = repeat(lambda t: t.kernel(convert, 200).kernel("sm90_xmma_fprop_bf16", 800)).report(tmp_path)[
        "findings"
    ]
    assert finding["saving"] == pytest.approx(0.2, abs=0.01)
    assert "channels_last" in finding["fix"]


def test_fft_and_winograd_kernels_get_no_rate_above_the_peak():
    kernels = gpuwhy_json("report", DATA / "planted/fp32_convnet.json.zst")["gpus"][0]["kernels"]
    assert max(kernel["tflops"] or 0 for kernel in kernels) < 67


def test_the_order_of_a_counter_files_launches_shows_written_out_attention():
    assert ids(gpuwhy_json("report", shared("recorded/h100_gpt2_naive/ncu_raw.csv.gz")))[0] == "unfused_attention"


@pytest.mark.parametrize(("pauses", "steps"), [((3e6, 2e6, 1, 1), 2), ((3e6, 1), 1)])
def test_warm_up_is_left_out_even_if_it_is_half_the_steps(pauses, steps, tmp_path):
    trace = Trace()
    for pause in pauses:
        trace.matmul().sync().pause(pause, "dynamo_timed").matmul().sync().step()
    report = trace.report(tmp_path)
    assert ids(report) == []
    assert report["gpus"][0]["window_ns"] == pytest.approx(steps * 3.2e6, rel=0.02)


def test_without_syncs_a_step_is_still_as_long_as_the_hosts_work(tmp_path):
    def step(trace):
        for _ in range(3):
            trace.matmul().sync().pause(3200)

    (finding,) = repeat(step).report(tmp_path)["findings"]
    assert (finding["id"], finding["saving"]) == ("host_sync", pytest.approx(1 / 3, abs=0.02))


def test_a_gpu_that_waits_for_another_of_its_process_is_not_starved_of_input(tmp_path):
    def step(trace):
        trace.kernel(GEMM, 9000).kernel(GEMM, 9000, device=1).pause(18000)

    trace = repeat(step)
    trace.header["deviceProperties"] = [H100, H100 | {"id": 1}]
    report = trace.report(tmp_path)
    assert "input_stall" not in ids(report)
    assert any("another of the same process works" in warning for warning in report["warnings"])


def test_clipping_beside_a_fused_optimizer_is_no_unfused_optimizer(tmp_path):
    def step(trace):
        for functor in ("LpNorm", "Mul", "Lerp", "FusedAdamMathFunctor"):
            trace.kernel(f"multi_tensor_apply_kernel<TensorListMetadata<2>, {functor}<float> >", 300, 320)

    assert "fusion" not in ids(repeat(step).report(tmp_path))


def job(folder, extra):
    """Four ranks, of which the third does `extra` microseconds more compute a step."""
    for rank in range(4):

        def step(trace, slow=rank == 2):
            trace.matmul().kernel("more", 1 + (extra if slow else 0)).kernel(ALL_REDUCE, 400 + (0 if slow else extra))

        repeat(step, rank=rank).save(folder / f"{3 - rank}.json")
    return gpuwhy_json("report", folder)


def test_the_rank_that_the_others_wait_for_is_named(tmp_path):
    report = job(tmp_path, extra=2000)
    assert [gpu["rank"] for gpu in report["gpus"]] == [0, 1, 2, 3]
    assert ids(report) == ["straggler", "exposed_communication"]
    assert "rank 2, which spends 2.00 ms longer in kernels" in report["findings"][0]["summary"]
    assert report["findings"][0]["saving"] == pytest.approx(0.5, abs=0.01)
    lines = gpuwhy("report", tmp_path).stdout.splitlines()
    assert [line.split()[1] for line in lines if line.endswith(" straggler")] == ["2"]


def test_even_ranks_have_no_straggler(tmp_path):
    assert ids(job(tmp_path, extra=0)) == ["exposed_communication"]


def test_a_rank_whose_trace_is_cut_off_is_no_straggler(tmp_path):
    for rank in range(3):
        trace = repeat(lambda t: [t.matmul().kernel(ALL_REDUCE, 900) for _ in range(6)], steps=1, rank=rank)
        path = trace.save(tmp_path / f"{rank}.json")
    path.write_text(path.read_text()[: path.stat().st_size // 2])
    report = gpuwhy_json("report", tmp_path)
    assert len(report["gpus"]) == 3
    assert "straggler" not in ids(report)
