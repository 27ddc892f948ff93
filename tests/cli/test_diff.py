import pytest
from harness import gpt2_trace, gpuwhy, gpuwhy_json
from small_job import Work, fast_matmul, slow_matmul, write_job
from traces import H100


@pytest.fixture
def job(tmp_path):
    """A job with one kernel in each step, from the steps' lengths."""
    return lambda name, lengths, **options: write_job(
        tmp_path / f"{name}.json", [[fast_matmul(length)] for length in lengths], **options
    )


def findings_of(diff):
    return {finding["id"]: finding for finding in diff["findings"]}


def test_naive_to_fused_explains_where_the_time_went():
    diff = gpuwhy_json("diff", gpt2_trace("naive"), gpt2_trace("fused"), "--fail-if-slower", "5%")
    saved = diff["time_ns"]["before"] - diff["time_ns"]["after"]
    assert diff["verdict"] == "faster"
    lines = {name: (line["before"] or 0) - (line["after"] or 0) for name, line in diff["ledger_ns"].items()}
    assert sum(lines.values()) == pytest.approx(saved)
    assert set(sorted(lines, key=lines.get)[-2:]) == {"memory_bound", "inefficient"}
    findings = findings_of(diff)
    for name in ("unfused_attention", "misaligned_shapes"):
        assert findings[name]["status"] == "gone"
        assert findings[name]["real_saving_ns"] == pytest.approx(findings[name]["saving_ns"]["before"], rel=0.25)


def test_the_gate_fails_from_naive_to_fp32_and_still_shows_why():
    text = gpuwhy("diff", gpt2_trace("naive"), gpt2_trace("fp32"), "--fail-if-slower", "5%", status=1).stdout
    assert "Gate failed" in text
    assert "no_tensor_cores" in text


def test_times_are_per_step_whatever_the_number_of_steps(job):
    diff = gpuwhy_json("diff", job("a", [1000] * 3), job("b", [1000] * 12))
    assert diff["verdict"] == "noise"
    assert diff["time_ns"] == {"before": pytest.approx(1e6), "after": pytest.approx(1e6)}
    assert diff["kernels"][0]["calls"] == {"before": 1, "after": 1}


@pytest.mark.parametrize(
    ("before", "after", "limit", "verdict", "status"),
    [
        ([1000] * 4, [1060] * 4, "5%", "slower", 1),
        ([1000] * 4, [1060] * 4, "5", "slower", 1),
        ([1000] * 4, [1040] * 4, "5%", "slower", 0),
        ([1000] * 4, [1010] * 4, "0%", "slower", 1),
        ([1000] * 4, [1002] * 4, "0%", "noise", 0),
        ([1000] * 4, [500] * 4, "5%", "faster", 0),
        ([900, 1100] * 2, [960, 1160] * 2, "5%", "noise", 0),
        ([900, 1100] * 50, [960, 1160] * 50, "5%", "slower", 1),
        ([1000] * 3, [1000, 1000, 4000], "5%", "slower", 1),
        ([1000], [1060], "5%", "slower", 1),
    ],
)
def test_the_gate_fails_only_beyond_both_the_limit_and_the_noise(job, before, after, limit, verdict, status):
    diff = gpuwhy_json("diff", job("a", before), job("b", after), "--fail-if-slower", limit, status=status)
    assert (diff["verdict"], diff["gate"]["passed"]) == (verdict, status == 0)


def test_noise_is_called_noise(job):
    text = gpuwhy("diff", job("a", [900, 1100] * 2), job("b", [920, 1120] * 2)).stdout
    assert text.startswith("No real change")
    assert "noise" in text


def test_each_fix_is_credited_with_its_own_saving(tmp_path):
    before = write_job(tmp_path / "a.json", [[fast_matmul(idle_before=20_000), slow_matmul(4000)]] * 4)
    after = write_job(tmp_path / "b.json", [[fast_matmul(), fast_matmul(300)]] * 4)
    findings = findings_of(gpuwhy_json("diff", before, after))
    assert findings["input_stall"]["real_saving_ns"] == pytest.approx(20e6, rel=0.001)
    assert findings["no_tensor_cores"]["real_saving_ns"] == pytest.approx(3.7e6)
    assert findings_of(gpuwhy_json("diff", after, before))["input_stall"]["status"] == "new"
    assert findings_of(gpuwhy_json("diff", before, before))["input_stall"]["status"] == "remains"


def test_a_folder_of_ranks_is_compared_per_gpu(job, tmp_path):
    (tmp_path / "ranks").mkdir()
    job("ranks/0", [1000] * 3, rank=0)
    job("ranks/1", [1000] * 3, rank=1)
    diff = gpuwhy_json("diff", tmp_path / "ranks", job("single", [1000] * 3))
    assert diff["verdict"] == "noise"
    assert any("number of GPUs" in warning for warning in diff["warnings"])


def test_another_gpu_is_pointed_out(job):
    other = job("b", [1000] * 3, gpu=H100 | {"name": "Mystery 9000"})
    assert "NVIDIA H100 80GB HBM3, then Mystery 9000" in gpuwhy("diff", job("a", [1000] * 3), other).stderr


def test_without_steps_windows_compare_but_never_with_steps(job, tmp_path):
    whole = write_job(tmp_path / "whole.json", [[Work("first", 500), Work("second", 700)]], marked=False)
    assert gpuwhy_json("diff", whole, whole)["basis"] == "window"
    assert "has steps and" in gpuwhy("diff", job("a", [1000] * 3), whole, status=2).stderr


def test_a_log_is_refused(job, tmp_path):
    log = tmp_path / "smi.csv"
    log.write_text("index, name, utilization.gpu [%]\n" + "0, NVIDIA H200, 99 %\n" * 5)
    assert "no kernel times" in gpuwhy("diff", job("a", [1000] * 3), log, status=2).stderr


@pytest.mark.parametrize("limit", ["fast", "-5%", "%", "nan", "0.05"])
def test_a_limit_that_is_no_clear_percentage_is_refused(job, limit):
    trace = job("a", [1000] * 3)
    assert "--fail-if-slower" in gpuwhy("diff", trace, trace, f"--fail-if-slower={limit}", status=2).stderr


def test_steps_that_are_uneven_alike_hide_no_regression(job):
    cycle = [5000, 5000, 5000, 9000] * 3
    slower = job("b", [length * 1.1 for length in cycle])
    assert gpuwhy_json("diff", job("a", cycle), slower, "--fail-if-slower", "5%", status=1)["verdict"] == "slower"


def test_a_median_that_the_mean_hides_is_pointed_out(job):
    before = job("a", [5000, 12000, *[5000] * 8])
    assert "median step is 14% slower" in gpuwhy("diff", before, job("b", [5700] * 10)).stderr
