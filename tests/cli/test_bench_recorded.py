"""What an H100 gave: `gpuwhy run -- gpuwhy bench lessons NAME --only slow`, and two results of schema 1.

graph.gpuwhy is cut to its first 20,000 launches.
"""

import pytest
from harness import DATA, gpuwhy_json
from pytest import approx

RECORDED = DATA / "h100_bench"


# The speed-ups are those that `bench lessons` measured on the same card.
@pytest.mark.parametrize(
    ("lesson", "cause", "speedup"),
    [
        ("spin", "small_grid", 17532),
        ("divergence", "divergence", 7.84),
        ("fusion", "fusion", 5.46),
        ("precision", "lower_precision", 1.99),
        ("recompute", "fusion", 1.63),
        ("alignment", "misaligned_shapes", 5.03),
        ("softmax", "small_grid", 18.1),
        ("graph", "launch_bound", 3.42),
        ("waves", "wave_quantization", 1.60),
    ],
)
def test_the_first_finding_is_the_lessons_fault_and_its_range_comes_near_the_real_saving(lesson, cause, speedup):
    first = gpuwhy_json("report", RECORDED / f"{lesson}.gpuwhy")["findings"][0]
    assert first["id"] == cause
    assert first["saving_low"] <= 1 - 1 / speedup <= first["saving_high"] + 0.09  # as docs/validation.md says


def test_a_stride_within_a_cache_line_shows_as_memory_bound_and_gets_no_wrong_cause():
    """The sampled counters cannot tell it from wide coalesced loads."""
    report = gpuwhy_json("report", RECORDED / "coalescing.gpuwhy")
    kernel = report["gpus"][0]["kernels"][0]
    assert (kernel["name"], kernel["bound"]) == ("read_strided", "memory")
    assert kernel["bytes"] / kernel["calls"] == approx(2**28 * (32 + 4), rel=0.02)
    assert {finding["id"] for finding in report["findings"] if finding["kernels"]} <= {"uncoalesced"}


def test_results_of_schema_1_still_read():
    files = ["--profile", RECORDED / "peak.json", "--baseline", RECORDED / "transformer.json"]
    (gpu,) = gpuwhy_json("report", RECORDED / "alignment.gpuwhy", *files)["gpus"]
    assert (gpu["attainable_tflops"], gpu["attainable_gbps"]) == approx((695.7, 3044), abs=0.1)
    assert (gpu["best_case"]["layer"], gpu["best_case"]["tflops"]) == ("GPT-3 2.7B", approx(728.3, abs=0.1))
