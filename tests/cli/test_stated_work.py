"""The work that Inductor states for the kernels that it generates."""

import pytest
from harness import DATA, gpuwhy_json
from traces import Trace, tensor


def test_a_triton_template_is_costed_by_its_stated_flops_and_bytes():
    gpu = gpuwhy_json("report", DATA / "faults/trace_triton_kernel_flop.json")["gpus"][0]
    kernel = gpu["kernels"][0]
    assert gpu["ledger_ns"]["unknown"] == 0
    assert kernel["flops"] == pytest.approx(kernel["calls"] * 2 * 8192**3)
    assert kernel["bytes"] == pytest.approx(kernel["calls"] * 0.4e9)


def template(tmp_path, name, flops):
    trace = Trace().op(name, [tensor(4096, 1024), tensor(1024, 512)], (name, 100))
    trace.events[-1]["args"] |= {"kernel_flop": flops, "kernel_num_gb": 0.01}
    return trace.report(tmp_path)["gpus"][0]["kernels"][0]


def test_a_convolutions_template_has_its_stated_work_too(tmp_path):
    kernel = template(tmp_path, "triton_tem_fused_convolution_3", 4e10)
    assert (kernel["category"], kernel["flops"], kernel["bytes"]) == ("convolution", 4e10, 1e7)


def test_flex_attention_is_unknown_since_its_mask_is_data(tmp_path):
    assert template(tmp_path, "triton_tem_fused_flex_attention_0", 4e10)["flops"] is None
