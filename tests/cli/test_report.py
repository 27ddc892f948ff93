"""`report` and `demo` on real traces, and what their flags do."""

import csv
import functools
import json
import re
import subprocess
from decimal import Decimal

import pytest
from harness import SHARED, gpt2_trace, gpuwhy, gpuwhy_json, shared
from traces import H100, Trace, ids, repeat

EXPECTED = SHARED / "expected_timeline.csv"
TIMELINES = list(csv.DictReader(EXPECTED.read_text().splitlines())) if EXPECTED.exists() else [{"file": "samples"}]


@functools.cache
def report_of(path):
    return gpuwhy_json("report", shared(path))


@functools.cache
def gpt2(version):
    return gpuwhy_json("report", gpt2_trace(version))


def idle_and_busy_lines(gpu):
    idle = gpu["ledger_ns"]["host_stall"] + gpu["ledger_ns"]["launch_gaps"]
    return idle, sum(gpu["ledger_ns"].values()) - idle


@pytest.mark.parametrize("row", TIMELINES, ids=lambda row: row["file"].split("/")[-1])
def test_real_traces_give_their_timeline_and_a_ledger_that_keeps_to_it(row):
    path = shared(row["file"])
    if row["events"] == "0":
        assert "ProfilerActivity.CUDA" in gpuwhy("report", path, status=2).stderr
        return
    report = report_of(row["file"])
    (gpu,) = report["gpus"]
    for key in ("events", "span_ns", "busy_ns"):
        assert gpu[key] == pytest.approx(int(row[key]), rel=1e-3)
    assert len(gpu["ledger_ns"]) == 12
    idle, busy = idle_and_busy_lines(gpu)
    if gpu["steps"] is None:
        assert (idle + busy, busy) == (int(row["span_ns"]), int(row["busy_ns"]))
    assert 0 < busy <= int(row["busy_ns"])
    assert {"other_process", "throttled"} <= set(gpu["unmeasured"])  # a trace has no counters
    assert sum(finding["saving"] for finding in report["findings"]) <= 1


@pytest.mark.parametrize("version", ["fp32", "naive", "fused", "tiny_batch", "slow_loader"])
def test_the_ledger_of_gpt2_adds_up_to_the_times_in_its_trace(version):
    events = json.loads(subprocess.check_output(["zstd", "-dc", gpt2_trace(version)]), parse_float=Decimal)

    def intervals(*categories, name=""):
        chosen = [e for e in events["traceEvents"] if e.get("cat") in categories and e["name"].startswith(name)]
        return sorted((int(e["ts"] * 1000), int((e["ts"] + e["dur"]) * 1000)) for e in chosen)

    steps = intervals("user_annotation", name="ProfilerStep")
    busy, reached = 0, steps[0][0]
    for start, end in intervals("kernel", "gpu_memcpy", "gpu_memset"):
        busy += max(0, end - max(start, reached))
        reached = max(reached, end)
    window = max(reached, steps[-1][1]) - steps[0][0]
    assert idle_and_busy_lines(gpt2(version)["gpus"][0]) == (window - busy, busy)


@pytest.mark.parametrize(
    ("version", "first", "real_saving"),
    [
        ("fp32", "no_tensor_cores", 1 - 144.3 / 372.3),
        ("slow_loader", "input_stall", 1 - 48.0 / 108.0),
        ("tiny_batch", "launch_bound", 1 - 3.85 / 30.2),
    ],
)
def test_gpt2_leads_with_its_fault(version, first, real_saving):
    finding = gpt2(version)["findings"][0]
    assert finding["id"] == first
    assert finding["saving"] == pytest.approx(real_saving, abs=0.1)


def test_naive_gpt2_is_told_to_fuse_attention_and_pad_its_vocabulary():
    findings = {finding["id"]: finding for finding in gpt2("naive")["findings"][:3]}
    assert "scaled_dot_product_attention" in findings["unfused_attention"]["fix"]
    assert "50257" in findings["misaligned_shapes"]["summary"]
    assert "50304" in findings["misaligned_shapes"]["fix"]
    both = findings["unfused_attention"]["saving"] + findings["misaligned_shapes"]["saving"]
    assert both == pytest.approx(1 - 48.0 / 144.3, abs=0.1)


@pytest.mark.parametrize("version", ["fp32", "naive", "fused", "tiny_batch", "slow_loader"])
def test_little_of_gpt2_is_unknown(version):
    gpu = gpt2(version)["gpus"][0]
    assert gpu["ledger_ns"]["unknown"] <= 0.05 * gpu["window_ns"]


@pytest.mark.parametrize("version", ["fp32", "naive"])
def test_gpt2_flops_match_the_formula(version):
    gpu = gpt2(version)["gpus"][0]
    formula = 16 * 1024 * (6 * (12 * 12 * 768 * 768 + 50257 * 768) + 12 * 12 * 768 * 1024)
    assert gpu["flops"] / gpu["steps"] == pytest.approx(formula, rel=0.02)


@pytest.mark.parametrize("card", ["h100", "mi300x"])
def test_matmul_and_attention_flops_match_tracelens(card):
    def table(name):
        path = shared(f"samples/kineto/expected/tracelens_{card}_bert_small_{name}.csv")
        return list(csv.DictReader(path.read_text().splitlines()))

    kernels = report_of(f"samples/kineto/tracelens_{card}_bert_small_shapes.json.gz")["gpus"][0]["kernels"]
    ours = {kind: sum(k["flops"] or 0 for k in kernels if k["category"] == kind) for kind in ("matmul", "attention")}
    sizes = [[int(row[key]) for key in ("param: M", "param: N", "param: K", "name_count")] for row in table("GEMM")]
    assert ours["matmul"] == pytest.approx(sum(2 * m * n * k * calls for m, n, k, calls in sizes))
    attention = sum(float(row["GFLOPS_first"]) * 1e9 * int(row["name_count"]) for row in table("SDPA_fwd"))
    assert ours["attention"] == pytest.approx(attention)


def test_steps_that_run_behind_their_host_keep_all_their_work():
    gpu = report_of("samples/kineto/tracelens_mi300x_ddp_rccl_actckpt.json.gz")["gpus"][0]
    assert gpu["steps"] == 3
    assert sum(kernel["calls"] for kernel in gpu["kernels"] if kernel["category"] == "communication") == 12


def test_a_stack_gives_the_source_line():
    finding = report_of("samples/kineto/tracelens_mi300x_qwen05b_shapes.json.gz")["findings"][0]
    library, _, own = finding["source"].partition(", from ")
    assert "modeling_qwen2.py(" in library and own.startswith(finding["sites"][0]["file"] + "(28)")


def test_the_demo_fits_a_screen_and_has_no_colour_in_a_pipe():
    text = gpuwhy("demo").stdout
    assert text.startswith("NVIDIA H200 · 2 steps of 148 ms")
    assert text.index("useful math ") < text.index("Fix first") < text.index("Evidence")
    assert len(text.splitlines()) <= 40
    assert "\x1b" not in text


def test_the_kernel_table_has_short_names_rates_and_bounds():
    text = gpuwhy("demo", "--kernels").stdout
    assert re.search(r"softmax_warp_forward +12 +4\.99 ms .* 80% .* memory", text)


def test_an_unknown_gpu_gets_no_borrowed_peak(tmp_path):
    trace = repeat(Trace.matmul, device={**H100, "name": "NVIDIA Z900"})
    report = trace.report(tmp_path)
    gpu = report["gpus"][0]
    assert gpu["ledger_ns"]["unknown"] == gpu["busy_ns"]
    assert "useful" in gpu["unmeasured"]
    assert all(flag in report["warnings"][0] for flag in ("--gpu", "--peak-tflops", "--peak-gbps"))
    judged = trace.report(tmp_path, "--peak-tflops", 1000, "--peak-gbps", 3000)["gpus"][0]
    assert judged["ledger_ns"]["useful"] == pytest.approx(gpu["flops"] / 1e6, abs=1)


def test_work_above_the_peak_is_a_warning(tmp_path):
    report = repeat(lambda trace: trace.matmul(length=500)).report(tmp_path)
    assert "above the peak" in report["warnings"][0]


def test_precision_moves_the_reference():
    report = gpuwhy_json("report", gpt2_trace("fp32"), "--precision", "fp32")
    gpu = report["gpus"][0]
    assert gpu["ledger_ns"]["useful"] > 0.5 * gpu["window_ns"]
    assert "no_tensor_cores" not in ids(report)


def test_the_true_step_time_takes_the_profilers_gaps_out():
    assert gpt2("fused")["findings"][-1]["maybe_profiler"]
    report = gpuwhy_json("report", gpt2_trace("fused"), "--step-ms", 48)
    gpu = report["gpus"][0]
    assert gpu["window_ns"] == sum(gpu["ledger_ns"].values()) == 96_000_000
    assert not any(finding["maybe_profiler"] for finding in report["findings"])


def test_a_step_time_that_gaps_cannot_explain_is_a_warning():
    shorter, longer = (gpuwhy("demo", "--step-ms", ms).stderr for ms in (100, 200))
    assert "takes 148 ms. All of them were taken out, which leaves 141 ms." in shorter
    assert "takes 148 ms. Nothing was taken out." in longer


@pytest.mark.parametrize("flag", ["--gpu", "--precision"])
def test_a_bad_flag_is_refused_by_name(flag):
    assert "banana" in gpuwhy("demo", flag, "banana", status=2).stderr


def test_names_cannot_steer_the_terminal(tmp_path):
    evil = "\x1b]0;owned\x07\x9b2J"
    trace = repeat(lambda t: t.kernel(evil, 900, 1).sync().pause(9000, evil), device={**H100, "name": "H100" + evil})
    result = gpuwhy("report", trace.save(tmp_path / "trace.json"), "--kernels", "--gpu", "h100-sxm")
    assert "owned" in result.stdout
    assert not re.search("[\x1b\x07\x9b]", result.stdout + result.stderr)


def test_a_program_that_is_not_pytorch_gets_advice_in_plain_words():
    findings = report_of("samples/rocprofv3/llamacpp_decode_kernel_trace.csv")["findings"]
    assert findings
    assert not any("torch.compile(" in finding["fix"] for finding in findings)


def test_findings_of_two_runs_name_their_run():
    runs = [gpt2_trace(version) for version in ("naive", "fused")]
    result = gpuwhy("report", *runs)
    assert "sdpa · gpt2_naive.json.gz" in result.stdout
    assert re.search(r"launch_bound \(\d+% of fused.json.zst", " ".join(result.stdout.split()))
    assert f"gpuwhy diff {runs[0]} {runs[1]}" in result.stderr
    assert gpuwhy("report", *runs, "--markdown").stdout.count(" GPU 0 · ") >= 2


def test_uncounted_math_is_not_called_zero_or_healthy():
    assert (
        "useful math is unknown" in gpuwhy("report", shared("samples/ncu/nolic_details_a100_scaled_units.csv")).stdout
    )
    fp8 = gpuwhy("report", shared("samples/rocprof_compute/gfx942_fp8_gemm/pmc_perf.csv")).stdout
    assert "useful math is unknown" in fp8 and "too little is known" in fp8


def test_mfu_without_attention_names_the_flags_that_are_missing():
    model = ["--parameters", "124e6", "--tokens-per-step", 16384]
    assert "it needs --layers, --attention-width\n" in gpuwhy("demo", *model, "--seq-len", 1024).stderr
    assert "it needs --seq-len\n" in gpuwhy("demo", *model, "--layers", 12, "--attention-width", 768).stderr


def test_a_model_that_the_kernels_refute_is_a_warning():
    assert "twice the math" in gpuwhy("demo", "--parameters", "500M", "--tokens-per-step", 16384).stderr
