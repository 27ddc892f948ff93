"""Real recordings of the ordinary jobs in ../shared/jobs/jobs.py, on an H200. tests/gpu/shrink.py cut them short."""

from functools import cache
from pathlib import Path

import pytest
import recording_file
from harness import DATA, gpuwhy, gpuwhy_json, shared
from pytest import approx

# The job's own step time, and its largest site: the user's line, and the module whose line that led to.
JOBS = {
    "anomaly_mode": (54, "jobs.py:103", "BasicBlock"),
    "bert_eager": (51, "jobs.py:25", "BertLMPredictionHead"),
    "bert_eager.compile": (28, "jobs.py:25", "BertForMaskedLM"),
    "cupy_jacobi": (3.5 / 2, "jobs.py:159", None),  # it sweeps twice in a step, with the same kernels
    "generate_uncached": (190, "jobs.py:198", "LlamaMLP"),
    "image_loader": (285, "jobs.py:72", "Bottleneck"),
    "jax_mlp_fp32": (18, "jobs.py:142", None),
    "llama_generate": (175, "jobs.py:49", "LlamaMLP"),
    "llama_generate.graph": (64, "jobs.py:49", "LlamaForCausalLM"),
    "llama_lora": (117, "jobs.py:39", "LlamaMLP"),
    "lstm_by_hand": (21.4, "jobs.py:175", None),
    "mobilenet_half": (12.7, "jobs.py:189", "InvertedResidual"),
    "moe_loop": (172, "jobs.py:114", "MixtralExperts"),
    "recommender": (12.4, "jobs.py:91", None),
    "resnet50_amp": (55, "jobs.py:14", "Bottleneck"),
    "vit_fp32": (168, "jobs.py:124", "Mlp"),
}
PYTORCH = [job for job in JOBS if job not in ("cupy_jacobi", "jax_mlp_fp32")]


def recording(job):
    return DATA / f"jobs/{job}.gpuwhy"


@cache
def gpu_of(path, *flags):
    return gpuwhy_json("report", path, *flags)["gpus"][0]


def place(site):
    return f"{Path(site['file'] or '').name}:{site['line']}"


def kernel_time(gpu):
    return sum(kernel["time_ns"] for kernel in gpu["kernels"])


@pytest.fixture(scope="module")
def without_counters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")

    @cache
    def strip(job):
        return gpu_of(recording_file.copy_without(recording(job), folder / job, "Burst"))

    return strip


@pytest.mark.parametrize("job", JOBS)
def test_nearly_all_kernel_time_has_a_line_of_the_users(job):
    step_ms, line, module = JOBS[job]
    gpu = gpu_of(recording(job), "--by", "line")
    assert gpu["steps"] >= 3 and gpu["window_ns"] / gpu["steps"] == approx(step_ms * 1e6, rel=0.15)
    own = [site for site in gpu["sites"] if place(site).startswith(("jobs.py:", "harness.py:"))]
    assert sum(site["time_ns"] for site in own) >= 0.99 * kernel_time(gpu)
    largest = max(gpu["groups"], key=lambda group: group["time_ns"])
    assert (place(largest), largest["library_module"]) == (line, module)


def test_a_loaders_idle_time_is_on_the_line_that_takes_the_next_batch():
    sites = gpu_of(recording("image_loader"), "--by", "line")["sites"]
    assert (place(sites[0]), sites[0]["module"]) == ("jobs.py:71", "DataLoader")
    assert sites[0]["idle_ns"] > 0.9 * sum(site["idle_ns"] for site in sites)


def test_a_backward_pass_takes_twice_the_flops_of_the_line_that_caused_it():
    gpu = gpu_of(recording("bert_eager"), "--by", "line")
    head = [site for site in gpu["sites"] if site["library_module"] == "BertLMPredictionHead"]
    flops = {site["pass"]: site["flops"] / gpu["steps"] for site in head if site["flops"]}
    assert flops == approx({"forward": 2 * 16384 * 768 * 30522, "backward": 4 * 16384 * 768 * 30522}, rel=0.01)


@pytest.mark.parametrize("job", PYTORCH)
def test_shapes_alone_fill_the_ledger(job, without_counters):
    gpu = without_counters(job)
    assert gpu["activity"] is None and gpu["ledger_ns"]["unknown"] <= 0.05 * kernel_time(gpu)


@pytest.mark.parametrize("job", [job for job in PYTORCH if "." not in job])
def test_flops_are_those_of_a_pytorch_trace(job, without_counters):
    traced = gpu_of(shared(f"jobs/h200/{job}.json.zst"))
    for gpu in (without_counters(job), gpu_of(recording(job), "--by", "line")):
        assert gpu["flops"] / gpu["steps"] == approx(traced["flops"] / traced["steps"], rel=0.02)


@pytest.mark.parametrize("job", ["bert_eager", "llama_generate"])
def test_compiling_or_capturing_leaves_the_flops_as_they_are(job, without_counters):
    eager, changed = (without_counters(each) for each in PYTORCH if each.startswith(job))
    assert changed["flops"] / changed["steps"] == approx(eager["flops"] / eager["steps"], rel=0.05)


def test_counters_overrule_shapes_that_claim_more_math_than_was_done(tmp_path):
    records = recording_file.read(recording("llama_lora"))
    (labels,) = [each for each in records if each.type == "Labels"]
    labels.inputs = [[3 * 11008 if number == 11008 else number for number in inputs] for inputs in labels.inputs]
    inflated = recording_file.write(tmp_path / "inflated.gpuwhy", records)
    report = gpuwhy_json("report", inflated)
    true, by_shapes = gpu_of(recording("llama_lora")), recording_file.copy_without(inflated, tmp_path / "bare", "Burst")
    # A kernel that also runs other shapes shows less of the excess, and keeps it.
    assert true["flops"] <= report["gpus"][0]["flops"] < 1.2 * true["flops"] < gpu_of(by_shapes)["flops"] / 1.5
    assert "far less math than their shapes imply" in " ".join(report["warnings"])


@pytest.mark.parametrize("by", ["category", "operator", "line"])
@pytest.mark.parametrize("job", ["resnet50_amp", "cupy_jacobi"])
def test_a_share_of_the_peak_is_that_of_the_rows_own_flops(job, by):
    gpu = gpu_of(recording(job), "--by", by)
    for group in gpu["groups"]:
        if group["flops"] is None:
            assert group["share_of_peak"] is None
        elif group["share_of_peak"] is not None:
            assert group["share_of_peak"] == approx(group["flops"] / group["time_ns"] / 1e3 / gpu["peak_tflops"], 1e-3)
    assert any(group["share_of_peak"] for group in gpu["groups"])


def test_a_range_that_has_no_time_is_not_called_missing():
    refusal = gpuwhy("report", recording("image_loader"), "--range", "Optimizer.zero_grad", status=2).stderr
    assert "have none of the GPU's time" in refusal


def test_a_range_without_kernels_does_not_ask_for_counters_that_were_sampled():
    assert not gpuwhy_json("report", recording("image_loader"), "--range", "enumerate(DataLoader)")["learn_more"]
