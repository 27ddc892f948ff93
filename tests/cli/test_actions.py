"""A finding's actions, sites and basis are values that a script can use without reading a sentence."""

import re

import pytest
from harness import DATA, ROOT, gpuwhy, gpuwhy_json
from traces import FP32, Trace, repeat, tensor

NAIVE = ROOT / "examples/gpt2_naive.json.gz"
SGEMM = "ampere_sgemm_128x128_nn"
UNALIGNED = "cutlass_tensorop_bf16_s1688gemm_align1"


def findings_of(*args):
    return {finding["id"]: finding for finding in gpuwhy_json("report", *args)["findings"]}


def actions_of(finding):
    return [(action["action"], action["parameters"]) for action in finding["actions"]]


def test_the_actions_for_gpt2_carry_their_parameters():
    findings = findings_of(NAIVE)
    assert actions_of(findings["unfused_attention"]) == [("sdpa", {})]
    assert actions_of(findings["misaligned_shapes"]) == [("pad_dimension", {"from": 50257, "to": 50304})]
    assert actions_of(findings["fusion"]) == [("compile", {"scope": "model_and_loss"}), ("fused_optimizer", {})]


def test_each_action_of_a_finding_has_its_own_part_of_the_saving():
    fusion = findings_of(NAIVE)["fusion"]
    compiling, optimizer = fusion["actions"]
    assert compiling["saving"] > optimizer["saving"] > 0
    assert compiling["saving"] + optimizer["saving"] == pytest.approx(fusion["saving"])
    assert optimizer["saving_low"] < optimizer["saving"] < optimizer["saving_high"]


def test_padding_one_size_is_not_credited_with_another(tmp_path):
    def step(trace):
        trace.matmul(n=5001, length=6000, kernel=UNALIGNED).matmul(n=3001, length=3000, kernel=UNALIGNED)

    (finding,) = repeat(step).report(tmp_path)["findings"]
    (action,) = finding["actions"]
    assert action["parameters"] == {"from": 5001, "to": 5056}
    assert 0.6 < action["saving"] / finding["saving"] < 0.7


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("NVIDIA H100 80GB HBM3", [("autocast", {"dtype": "bfloat16"}), ("tf32", {"for": "matmuls"})]),
        ("Tesla V100-SXM2-32GB", [("autocast", {"dtype": "float16"})]),
    ],
)
def test_the_card_decides_the_type_and_the_alternative(tmp_path, name, expected):
    operands = [tensor(4096, 4096, dtype=FP32)] * 2
    trace = repeat(lambda t: t.op("aten::mm", operands, (SGEMM, 12_000)), device={"id": 0, "name": name})
    finding = trace.report(tmp_path)["findings"][0]
    assert actions_of(finding) == expected
    assert finding["actions"][0]["risk"] == "precision"
    # The estimate is of the first action, so the alternative's saving is unknown rather than zero.
    assert [(a["alternative"], a["saving"]) for a in finding["actions"][1:]] == [(True, None)] * (len(expected) - 1)


def test_no_advice_for_a_plain_cuda_program_names_pytorch():
    findings = [finding for path in DATA.glob("h100_bench/*.gpuwhy") for finding in findings_of(path).values()]
    assert len({finding["id"] for finding in findings}) >= 6
    assert [finding["fix"] for finding in findings if re.search(r"torch|F\.|=True", finding["fix"])] == []


def test_a_saving_says_what_it_is_a_share_of(tmp_path):
    decode = repeat(lambda trace: trace.matmul(m=1, length=50)).save(tmp_path / "decode.json")
    for path, cause, basis in [
        (NAIVE, "fusion", "window"),
        (decode, "decode_bound", "per_token"),
        (DATA / "h200_known/nvml_gpm.csv", "false_busy", "logged_time"),
    ]:
        assert findings_of(path)[cause]["saving_basis"] == basis
    assert {f["saving_basis"] for f in findings_of(DATA / "format1_ncu.csv.gz").values()} == {"kernel_time"}


def test_a_saving_per_token_is_not_shown_as_a_shorter_step(tmp_path):
    decode = repeat(lambda trace: trace.matmul(m=1, length=50)).save(tmp_path / "decode.json")
    assert re.search(r"1\. Use a larger batch\. .* \d+-\d+% a token\n", gpuwhy("report", decode).stdout)


def test_a_trace_of_activity_does_not_decide_which_idle_gpu_is_described(tmp_path):
    path = tmp_path / "dcgm.prom"
    rows = [(0, ',namespace="team",pod="notebook"', 0.00004), (1, "", 0)]
    path.write_text(
        "".join(f'DCGM_FI_PROF_GR_ENGINE_ACTIVE{{gpu="{i}",UUID="GPU-{i}"{pod}}} {busy}\n' for i, pod, busy in rows)
    )
    assert "team/notebook held it" in findings_of(path)["idle_gpu"]["summary"]


def test_sites_name_each_line_behind_a_finding_by_its_time(tmp_path):
    trace = Trace()
    for _ in range(3):
        for line, calls in ((12, 1), (40, 3)):
            start = trace.host
            trace.pause(2)
            for _ in range(calls):
                trace.matmul(n=5001, length=6000, kernel=UNALIGNED)
            trace.add("python_function", f"model.py({line}): forward", start, trace.host - start)
            trace.add("python_function", f"nn.Module: Head_{line}", start + 1, trace.host - start - 1)
        trace.step()
    (finding,) = trace.report(tmp_path)["findings"]
    assert finding["sites"] == [
        {"file": "model.py", "line": line, "function": "forward", "module": f"Head_{line}", "pass": "forward"}
        for line in (40, 12)
    ]
    assert finding["source"] == "model.py(40): forward"


def test_a_closure_inside_the_optimizers_step_is_forward_and_backward(tmp_path):
    def passes_of(slow):
        def step(trace):
            start = trace.host
            for part in ("forward", "backward", "optimizer"):
                begin = trace.pause(2).host
                trace.pause(2).matmul(**({"n": 5001, "length": 6000, "kernel": UNALIGNED} if part == slow else {}))
                if part == "backward":
                    trace.add("cpu_op", "autograd::engine::evaluate_function: MmBackward0", begin, trace.host - begin)
            trace.add("user_annotation", "Optimizer.step#Adam.step", start + 1, trace.host - start - 1)

        return [site["pass"] for site in repeat(step).report(tmp_path)["findings"][0]["sites"]]

    for part in ("forward", "backward", "optimizer"):
        assert passes_of(part) == [part]
