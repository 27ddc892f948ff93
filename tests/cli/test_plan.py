"""The plan on real jobs, against what their fixes were measured to give."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import recording_file
from harness import BINARY, DATA, ROOT, gpt2_trace, gpuwhy, gpuwhy_json, shared
from pytest import approx

# The best change, the step in ms after it on a host as fast as the recording's, and the line of jobs.py to change.
JOBS = {
    "anomaly_mode": ("no_anomaly_mode", 22.9, 103),
    "bert_eager": ("compile", 27.5, 25),
    "cupy_jacobi": ("compile", 0.675 / 2, 159),
    "generate_uncached": ("kv_cache", 71.2, 198),
    "image_loader": ("loader_workers", 45.6, 71),
    "jax_mlp_fp32": ("autocast", 7.95, 142),
    "llama_generate": ("static_cache", 70.0, 49),
    "llama_lora": ("no_checkpointing", 81.5, 39),
    "lstm_by_hand": ("cuda_graphs", 4.42, 175),
    "mobilenet_half": ("compile", 5.84, 189),
    "moe_loop": ("grouped_experts", 27.2, 114),
    "vit_fp32": ("autocast", 43.8, 124),
}
# Recorded on an H100: an action of the plan, what its fix saved, and its line. The first six were timed on that host,
# and the others on an H200.
H100_JOBS = {
    "resnet50_amp": ("compile", 0.54, "jobs.py:14"),
    "recommender": ("sparse_gradients", 0.61, "jobs.py:89"),
    "speech_ctc": ("autocast", 0.48, "other_kinds.py:26"),
    "t5_translation": ("compile", 0.46, "other_kinds.py:62"),
    "video_resnet": ("compile", 0.36, "other_kinds.py:76"),
    "retinanet_fp32": ("autocast", 0.20, "other_kinds.py:92"),
    "graph_sage": ("sparse_product", 0.67, "causes.py:28"),
    "tokenize_in_step": ("move_host_work", 0.71, "causes.py:51"),
    "jax_op_by_op": ("jit", 0.98, "causes.py:69"),
    "numba_host_arrays": ("keep_data_on_gpu", 1.00, "causes.py:100"),
    "numpy_between_layers": ("keep_data_on_gpu", 0.87, "causes.py:116"),
    "word_vectors": ("sparse_gradients", 0.96, "causes.py:149"),
}
PLANTED = json.loads((DATA / "planted/truth.json").read_text())
PLANTED_FIXES = {
    "autocast": "fp32_mlp fp32_convnet tf32_convnet",
    "sdpa": "attention_4096 attention_1024",
    "pad_dimension": "width_5461 width_5462 width_5460",
    "compile": "written_out_gelu pointwise_chain",
    "narrow_activations": "fp32_norm",
    "cuda_graphs": "tiny_layers",
    "keep_values_on_gpu": "item_per_layer item_per_large_layer",
    "loader_workers": "slow_loader",
    "pin_memory": "pageable_batches",
}


@cache
def report_on(path, *flags):
    return gpuwhy_json("report", path, *flags)


def job(name):
    return report_on(DATA / f"jobs/{name}.gpuwhy")


def h100_job(name):
    return report_on(DATA / f"h100_jobs/{name}.gpuwhy")


def actions(report):
    return [entry["action"] for entry in report["plan"]]


@pytest.mark.parametrize("counters", [True, False], ids=["counters", "no_counters"])
@pytest.mark.parametrize("name", JOBS)
def test_the_first_change_is_the_best_one_at_its_line(name, counters, tmp_path):
    action, after_ms, line = JOBS[name]
    path = DATA / f"jobs/{name}.gpuwhy"
    report = report_on(path if counters else recording_file.copy_without(path, tmp_path / name, "Burst"))
    first, saving = report["plan"][0], 1 - after_ms * 1e6 / job(name)["plan_basis"]["length_ns"]
    assert (first["action"], Path(first["site"]["file"]).name, first["site"]["line"]) == (action, "jobs.py", line)
    assert first["saving"] == approx(saving, abs=0.15)
    assert f"jobs.py({line})" in first["source"]


@pytest.mark.parametrize("name", H100_JOBS)
def test_the_first_change_for_jobs_of_other_kinds(name):
    action, saving, line = H100_JOBS[name]
    first = h100_job(name)["plan"][0]
    assert (first["action"], f"{Path(first['site']['file']).name}:{first['site']['line']}") == (action, line)
    assert first["saving"] == approx(saving, abs=0.15)


def test_emptying_the_cache_in_each_step_is_found_at_its_line():
    (entry,) = [each for each in h100_job("empties_its_cache")["plan"] if each["action"] == "keep_allocator_cache"]
    assert entry["saving"] > 0.2 and "empty_cache" in entry["fix"]
    assert "causes.py" in entry["source"]


def test_compiling_is_not_offered_where_it_was_measured_to_slow_the_job():
    assert h100_job("bert_half_inference")["verdict"] == "healthy"
    assert actions(h100_job("neural_ode")) == ["larger_batch"]


def test_a_detector_that_selects_anchors_has_no_experts():
    assert "grouped_experts" not in actions(h100_job("retinanet_fp32"))


def test_a_video_model_gets_the_memory_format_of_its_rank():
    (entry,) = [each for each in h100_job("video_resnet")["plan"] if each["action"] == "channels_last"]
    assert "torch.channels_last_3d" in entry["fix"] and entry["saving"] == approx(0.34, abs=0.05)


def test_attention_that_xla_writes_out_is_not_taken_for_decoding():
    report = h100_job("flax_encoder")
    assert actions(report) == ["sdpa"] and "jax.nn.dot_product_attention" in report["plan"][0]["fix"]
    assert report["findings"][0]["id"] == "unfused_attention"
    assert "sdpa" not in actions(job("jax_mlp_fp32"))


@pytest.mark.parametrize(("number", "action"), [(0, "compile"), (1, "sdpa"), (2, "fused_optimizer")])
def test_each_round_of_the_case_study_is_predicted_within_10_points(number, action):
    before, after = [169.3, 61.0, 43.2, 38.9][number : number + 2]
    first = report_on(DATA / f"case_study/round{number}.json.zst", "--step-ms", before)["plan"][0]
    assert (first["action"], first["saving"]) == (action, approx(1 - after / before, abs=0.1))


@pytest.mark.parametrize(("action", "name"), [(a, n) for a, names in PLANTED_FIXES.items() for n in names.split()])
def test_the_first_change_for_a_planted_fault_is_its_fix(action, name):
    first = report_on(DATA / f"planted/{name}.json.zst")["plan"][0]
    assert (first["action"], first["saving"]) == (action, approx(PLANTED[name]["saving"], abs=0.11))


def test_the_scorer_of_the_shared_jobs():
    command = [sys.executable, "-B", shared("jobs/score.py"), BINARY, shared("jobs/h200")]
    scores = re.findall(r"(\d+)/(\d+) right, (\d+) of them", subprocess.check_output(command, text=True))
    assert [int(of) for _, of, _ in scores] == [14, 14, 12]
    assert all(right == of and int(close) >= int(of) - 1 for right, of, close in scores), scores


@pytest.mark.parametrize("name", [path.stem for path in sorted(DATA.glob("jobs/*.gpuwhy"))])
def test_a_plan_is_ranked_and_its_total_lies_between_the_best_and_the_sum(name):
    report = job(name)
    savings = [entry["saving"] for entry in report["plan"]]
    assert savings == sorted(savings, reverse=True)
    assert len(set(actions(report))) == len(savings)
    for entry in [*report["plan"], report["plan_total"]]:
        assert 0 <= entry["saving_low"] <= entry["saving"] <= entry["saving_high"] < 1
    total = report["plan_total"]
    alike = [entry["saving"] for entry in report["plan"] if entry["saving_basis"] == total["saving_basis"]]
    assert alike[0] <= total["saving"] <= sum(alike) + 0.05


def test_one_change_removes_several_causes_and_two_may_remove_the_same():
    report = job("bert_eager")
    causes = {e["action"]: {report["findings"][i]["id"] for i in e["causes"]} for e in report["plan"]}
    assert causes["compile"] == {"unfused_attention", "fusion", "misaligned_shapes"}
    assert causes["sdpa"] == {"unfused_attention"}
    assert report["plan"][0]["saving"] > max(finding["saving"] for finding in report["findings"])


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("moe_loop", {"cuda_graphs", "compile", "keep_values_on_gpu"}),
        ("anomaly_mode", {"cuda_graphs", "keep_values_on_gpu"}),
        ("mobilenet_half", {"autocast", "tf32"}),
        ("llama_lora", {"autocast", "tf32", "sdpa", "batch_requests"}),
        ("llama_generate", {"autocast", "kv_cache", "cuda_graphs", "batch_requests", "loader_workers"}),
        ("llama_generate.graph", {"static_cache", "compile", "cuda_graphs", "batch_requests"}),
        ("bert_eager.compile", {"compile", "autocast", "pad_dimension"}),
        ("generate_uncached", {"static_cache", "compile"}),
    ],
)
def test_nothing_is_offered_that_is_done_cannot_apply_or_would_harm(name, refused):
    assert set(actions(job(name))) & refused == set()


@pytest.mark.parametrize("name", ["jax_mlp_fp32", "cupy_jacobi"])
def test_no_advice_for_another_framework_names_pytorch(name):
    report = job(name)
    assert not [each["fix"] for each in report["plan"] + report["findings"] if re.search(r"torch|Loader", each["fix"])]
    assert not any(entry["automatic"] for entry in report["plan"])


def test_a_change_is_worded_for_the_library_that_the_stacks_show():
    sdpa = next(entry for entry in job("bert_eager")["plan"] if entry["action"] == "sdpa")
    assert (sdpa["fix"], sdpa["automatic"]) == ('Pass attn_implementation="sdpa" when you load the model.', True)


def test_nothing_speaks_of_requests_outside_serving():
    assert "requests" not in gpuwhy("report", DATA / "jobs/llama_generate.graph.gpuwhy", "--markdown").stdout.replace(
        "batch_requests", ""
    )
    assert actions(report_on(shared("samples/kineto/tracelens_mi300_vllm_decode_graph.json.gz")))[0] == "batch_requests"


@pytest.mark.parametrize(("version", "true_ms"), [("fused", 48), ("tiny_batch", 30)])
def test_the_profilers_overhead_is_taken_out_and_called_an_estimate(version, true_ms):
    basis = report_on(gpt2_trace(version))["plan_basis"]
    assert basis["length_ns"] == approx(true_ms * 1e6, rel=0.05) and basis["overhead_guessed"]
    assert "which is an estimate" in " ".join(gpuwhy("report", gpt2_trace(version)).stdout.split())
    assert not report_on(gpt2_trace(version), "--step-ms", true_ms)["plan_basis"]["overhead_guessed"]


def test_a_cause_is_not_shown_with_a_fix_that_the_plan_refused():
    markdown = gpuwhy("report", DATA / "jobs/moe_loop.gpuwhy", "--markdown").stdout
    assert "Fix: Change 1 of the plan." in markdown
    assert "CUDA graph" not in markdown and "torch.compile" not in markdown


def test_the_plan_leads_every_form():
    naive = ROOT / "examples/gpt2_naive.json.gz"
    first = report_on(naive)["plan"][0]["fix"]
    assert f"1. {first}" in gpuwhy("report", naive).stdout
    markdown = gpuwhy("report", naive, "--markdown").stdout
    assert markdown.index(first) < markdown.index("| useful math")


def test_diff_sets_the_plan_beside_what_happened():
    runs = [DATA / "jobs/bert_eager.gpuwhy", DATA / "jobs/bert_eager.compile.gpuwhy"]
    diff = gpuwhy_json("diff", *runs)
    status = {entry["action"]: entry["status"] for entry in diff["plan"]}
    assert (status["compile"], status["sdpa"]) == ("gone", "remains")
    outcome = diff["plan_outcome"]
    assert outcome["predicted_low"] < outcome["saving"] == approx(0.45, abs=0.01)
    assert outcome["saving"] < outcome["predicted_high"]
    for flags in ([], ["--markdown"]):
        assert "The second run saved 45%" in gpuwhy("diff", *runs, *flags).stdout
    assert gpuwhy_json("diff", runs[0], runs[0])["plan_outcome"] is None


def test_memory_that_is_freed_in_every_step_is_blamed_on_the_allocator():
    report = report_on(shared("samples/kineto/tracelens_mi300x_frees_every_step.json.gz"))
    assert (actions(report)[0], report["plan"][0]["saving"]) == ("keep_allocator_cache", approx(0.89, abs=0.05))
    assert report["findings"][0]["actions"][0]["action"] == "keep_allocator_cache"


def test_a_gap_with_work_queued_is_not_promised_to_the_copies_before_it():
    path = shared("samples/kineto/hta_gap_with_work_queued.json.gz")
    report = report_on(path)
    step_ms = report["plan_basis"]["length_ns"] / 1e6
    advice = report["plan"] + report["findings"]
    assert [each["fix"] for each in advice if each["saving_high"] * step_ms > 43] == []
    assert "a better change may be missing" in " ".join(gpuwhy("report", path).stdout.split())


def test_a_rank_that_began_its_only_step_last_is_no_straggler():
    report = report_on(shared("samples/kineto/param_dlrm_8rank"))
    assert report["straggler"] is None and "balance_ranks" not in actions(report)
