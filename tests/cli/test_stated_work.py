"""The work that Inductor states for the kernels that it generates."""

import pytest
from harness import DATA, gpuwhy_json


def test_a_triton_template_is_costed_by_its_stated_flops_and_bytes():
    gpu = gpuwhy_json("report", DATA / "faults/trace_triton_kernel_flop.json")["gpus"][0]
    kernel = gpu["kernels"][0]
    assert gpu["ledger_ns"]["unknown"] == 0
    assert kernel["flops"] == pytest.approx(kernel["calls"] * 2 * 8192**3)
    assert kernel["bytes"] == pytest.approx(kernel["calls"] * 0.4e9)
