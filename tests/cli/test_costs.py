"""FLOPs and bytes from operator shapes, against figures worked out by hand."""

import pytest
from harness import DATA, gpuwhy_json
from traces import FP32, GEMM, POINTWISE, Trace, tensor, value

FP8 = "c10::Float8_e4m3fn"
CONV = "sm90_xmma_fprop_implicit_gemm_bf16bf16"
FLASH = "flash_fwd_kernel<bfloat16_t>"
QKV = [tensor(2, 8, 128, 64)] * 3
PAIRS = 2 * 8 * 128 * 128


def conv_settings(stride, padding, transposed=False, groups=1):
    values = [f"[{stride}, {stride}]", f"[{padding}, {padding}]", "[1, 1]", transposed, "[0, 0]", groups]
    return [value(), *map(value, values)]


CASES = {
    "mm": ("mm", [tensor(64, 32), tensor(32, 16)], GEMM, 2 * 64 * 32 * 16, 2 * (2048 + 512 + 1024)),
    "addmm": ("addmm", [tensor(16), tensor(64, 32), tensor(32, 16)], GEMM, 2 * 64 * 32 * 16, None),
    "bmm": ("bmm", [tensor(5, 64, 32), tensor(5, 32, 16)], GEMM, 5 * 2 * 64 * 32 * 16, None),
    "scaled": ("_scaled_mm", [tensor(64, 32, dtype=FP8), tensor(32, 16, dtype=FP8)], GEMM, 65536, 2048 + 512 + 2048),
    "grouped": ("_grouped_mm", [tensor(64, 32), tensor(4, 32, 16)], GEMM, 65536, 2 * (2048 + 2048 + 1024)),
    "strided": (
        "_convolution",
        [tensor(2, 8, 32, 32), tensor(16, 8, 3, 3), *conv_settings(2, 1)],
        CONV,
        2 * (2 * 16 * 16 * 16) * 72,
        None,
    ),
    "depthwise": (
        "_convolution",
        [tensor(2, 8, 32, 32), tensor(8, 1, 3, 3), *conv_settings(1, 1, groups=8)],
        CONV,
        2 * (2 * 8 * 32 * 32) * 9,
        None,
    ),
    "transposed": (
        "_convolution",
        [tensor(2, 8, 4, 4), tensor(8, 16, 2, 2), *conv_settings(2, 0, transposed=True)],
        CONV,
        2 * (2 * 8 * 4 * 4) * 64,
        2 * (256 + 512 + 2 * 16 * 8 * 8),
    ),
    "weight_gradient_only": (
        "convolution_backward",
        [
            tensor(2, 16, 32, 32),
            tensor(2, 8, 32, 32),
            tensor(16, 8, 3, 3),
            *conv_settings(1, 1),
            value("[False, True]"),
        ],
        CONV,
        2 * (2 * 16 * 32 * 32) * 72,
        None,
    ),
    "attention": ("_scaled_dot_product_flash_attention", [*QKV, value(0), value(False)], FLASH, 4 * 64 * PAIRS, None),
    "causal": ("_scaled_dot_product_flash_attention", [*QKV, value(0), value(True)], FLASH, 2 * 64 * PAIRS, None),
    "attention_backward": (
        "_scaled_dot_product_flash_attention_backward",
        [QKV[0], *QKV, *[value()] * 7, value(False)],
        FLASH,
        10 * 64 * PAIRS,
        None,
    ),
    "causal_from_the_first_key": (
        "_scaled_dot_product_efficient_attention",
        [tensor(2, 8, 32, 64), *QKV[1:], value(), value(False), value(0), value(True)],
        FLASH,
        4 * 64 * (2 * 8 * 32 * 32 // 2),
        None,
    ),
    "sliding_window": (
        "_flash_attention_forward",
        [*[tensor(2, 128, 8, 64)] * 3, *[value()] * 5, value(True), value(), value(), value(31), value(0)],
        FLASH,
        4 * 64 * 2 * 8 * (128 * 32 - 32 * 32 // 2),
        None,
    ),
    "addend": ("addmm", [tensor(64, 16), tensor(64, 32), tensor(32, 16), value(1)], GEMM, None, 2 * (2560 + 2048)),
    "grouped_gradient": (
        "_grouped_mm",
        [tensor(64, 32), tensor(32, 16), tensor(4, dtype="int")],
        GEMM,
        65536,
        2 * (2560 + 4 * 1024),
    ),
    "addend_after_a_type": (
        "addmm",
        [tensor(64, 16), tensor(64, 32), tensor(32, 16), value(6), value(0), value(1)],
        GEMM,
        None,
        2 * 3584,
    ),
    "scaled_addend": (
        "_scaled_addmm",
        [tensor(64, 16), tensor(64, 32, dtype=FP8), tensor(32, 16, dtype=FP8)],
        GEMM,
        65536,
        None,
    ),
    "few_rows_for_many_experts": (
        "_grouped_mm",
        [tensor(2, 32), tensor(8, 32, 16)],
        GEMM,
        2048,
        2 * (64 + 2 * 512 + 32),
    ),
    "few_columns_for_many_experts": (
        "_grouped_mm",
        [tensor(8, 16, 32), tensor(32, 2)],
        GEMM,
        2048,
        2 * (2 * 512 + 64 + 32),
    ),
    "grouped_gradient_v2": (
        "_scaled_grouped_mm_v2",
        [tensor(64, 32, dtype=FP8), tensor(32, 16, dtype=FP8), *[value()] * 6, tensor(4, dtype="int")],
        GEMM,
        65536,
        2560 + 4 * 2048,
    ),
    "four_bits": (
        "_weight_int4pack_mm",
        [tensor(2, 256), tensor(8, 2, 32, 4, dtype="int"), value(128), tensor(2, 64, 2)],
        "tinygemm_m16n8k16_chunk_kernel",
        2 * 2 * 256 * 64,
        1024 + 256 * 64 // 2 + 512 + 256,
    ),
    "eight_bits": (
        "_weight_int8pack_mm",
        [tensor(2, 256), tensor(64, 256, dtype="signed char"), tensor(64)],
        "weight_int8pack_mm_kernel",
        2 * 2 * 256 * 64,
        1024 + 256 * 64 + 128 + 256,
    ),
    "cudnn": ("_cudnn_attention_forward", [*QKV, *[value()] * 7, value(True)], FLASH, 2 * 64 * PAIRS, None),
    "cudnn_backward": (
        "_cudnn_attention_backward",
        [QKV[0], *QKV, *[value()] * 10, value(False)],
        FLASH,
        10 * 64 * PAIRS,
        None,
    ),
    "in_place": (
        "_flash_attention_forward_no_dropout_inplace",
        [tensor(9, 9, 9, 9), *[tensor(2, 128, 8, 64)] * 3, *[value()] * 5, value(True)],
        FLASH,
        2 * 64 * PAIRS,
        None,
    ),
    "fp8_attention": (
        "_scaled_dot_product_flash_attention",
        [*[tensor(2, 8, 128, 64, dtype=FP8)] * 3, *[tensor(2, 8, dtype=FP32)] * 3, value(0), value(True)],
        FLASH,
        2 * 64 * PAIRS,
        (3 + 2) * 2 * 8 * 128 * 64,
    ),
    "fp8_window": (
        "_flash_attention_forward",
        [*[tensor(2, 128, 8, 64, dtype=FP8)] * 3, *[value()] * 5, value(True), *[value()] * 5, value(31), value(0)],
        FLASH,
        4 * 64 * 2 * 8 * (128 * 32 - 32 * 32 // 2),
        None,
    ),
    "efficient_window": (
        "_efficient_attention_forward",
        [*[tensor(2, 128, 8, 64)] * 3, *[value()] * 6, value(2), *[value()] * 3, value(32)],
        FLASH,
        4 * 64 * 2 * 8 * (128 * 32 - 32 * 32 // 2),
        None,
    ),
    "broadcast": ("add", [tensor(100, 1), tensor(50, dtype=FP32)], POINTWISE, None, 200 + 200 + 4 * 5000),
    "comparison": ("gt", [tensor(1000), value(0)], POINTWISE, None, 3000),
    "cast": ("copy_", [tensor(1000), tensor(1000, dtype=FP32)], POINTWISE, None, 6000),
    "fill": ("fill_", [tensor(1000), value(0)], POINTWISE, None, 2000),
    "sum": ("sum", [tensor(1000, 10)], "reduce_kernel", None, 20000),
    "softmax_backward": ("_softmax_backward_data", [tensor(10, 100)] * 2, "softmax_warp_backward", None, 6000),
    "embedding": (
        "index_select",
        [tensor(9000, 64), value(0), tensor(10, dtype="long int")],
        "indexSelect",
        None,
        2560,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_operator_costs_what_its_shapes_say(case, tmp_path):
    op, inputs, kernel, flops, traffic = CASES[case]
    (row,) = Trace().op(f"aten::{op}", inputs, (kernel, 100)).report(tmp_path)["gpus"][0]["kernels"]
    assert row["evidence"] == "derived"
    assert flops is None or row["flops"] == flops
    assert traffic is None or row["bytes"] == traffic


def test_work_is_counted_once_however_many_kernels_do_it(tmp_path):
    kernels = [(GEMM, 100), (GEMM, 100), ("splitKreduce_kernel", 10)]
    gpu = Trace().op("aten::mm", [tensor(64, 32), tensor(32, 16)], *kernels).report(tmp_path)["gpus"][0]
    assert gpu["flops"] == 65536
    assert [row["flops"] for row in gpu["kernels"]] == [65536, None]


@pytest.mark.parametrize(
    "inputs",
    [[tensor(64, 32), tensor(31, 16)], [tensor(-1, 32), tensor(32, 16)], [tensor(1 << 60, 32), tensor(32, 1 << 60)]],
)
def test_impossible_shapes_are_unknown(inputs, tmp_path):
    gpu = Trace().op("aten::mm", inputs, (GEMM, 100)).report(tmp_path)["gpus"][0]
    assert gpu["flops"] is None
    assert gpu["ledger_ns"]["unknown"] == gpu["window_ns"]


def test_an_assumed_cost_that_the_time_refutes_is_dropped(tmp_path):
    cache = tensor(1_000_000, 4096)
    trace = Trace().op("triton_poi_fused_0", [tensor(8, 64), cache], ("triton_poi_fused_0", 5))
    assert trace.report(tmp_path)["gpus"][0]["kernels"][0]["bytes"] is None


def test_a_rotation_touches_only_its_tokens(tmp_path):
    trace = Trace().op("_C::rotary_embedding", [tensor(8, 64), tensor(4096, 128)], ("rotary_embedding_kernel", 5))
    assert trace.report(tmp_path)["gpus"][0]["kernels"][0]["bytes"] == 2 * 8 * 64 * 2


INTS, NOTHING = "int", ([], "", "")
QUANTIZED = {
    "_C::marlin_gemm": [tensor(2, 256), NOTHING, tensor(16, 128, dtype=INTS), NOTHING, tensor(2, 64)],
    "_C::machete_mm": [tensor(2, 256), tensor(32, 64, dtype=INTS), value(), value(), tensor(2, 64)],
    "_C::awq_gemm": [tensor(2, 256), tensor(256, 8, dtype=INTS), tensor(2, 64)],
    "_C::cutlass_scaled_fp4_mm": [tensor(2, 64), *(tensor(rows, 128, dtype="unsigned char") for rows in (2, 64))],
}


@pytest.mark.parametrize("op", QUANTIZED)
def test_weights_of_four_bits_count_half_a_byte_each(op, tmp_path):
    (row,) = Trace().op(op, QUANTIZED[op], (GEMM, 100)).report(tmp_path)["gpus"][0]["kernels"]
    assert row["flops"] == 2 * 2 * 256 * 64
    assert 256 * 64 / 2 < row["bytes"] <= 256 * 64 / 2 + 1536


@pytest.mark.parametrize(("tokens", "reached"), [(1, 2), (4, 8 * (1 - 0.75**4)), (512, 8)])
@pytest.mark.parametrize("form", ["plain", "marlin"])
def test_experts_read_the_weights_that_their_tokens_reach(form, tokens, reached, tmp_path):
    hidden, chosen = tensor(tokens, 1024), tensor(tokens, 2, dtype=INTS)
    trace = Trace().matmul(tokens, 8, 1024, length=5)
    if form == "plain":
        kernels = [("fused_moe_kernel", 300), ("act_and_mul_kernel", 5), ("fused_moe_kernel", 200)]
        trace.op("vllm::fused_experts", [hidden, tensor(8, 4096, 1024), tensor(8, 1024, 2048), chosen], *kernels)
    else:
        trace.op("_moe_C::moe_align_block_size", [chosen], ("moe_align_block_size_kernel", 5))
        for k, n in [(1024, 4096), (2048, 1024)]:
            inputs = [hidden, tensor(8, k // 16, 2 * n, dtype=INTS), tensor(8, k // 128, n)]
            trace.op("_moe_C::moe_wna16_marlin_gemm", inputs, ("marlin_moe_wna16::Marlin", 250))
    row = trace.report(tmp_path)["gpus"][0]["kernels"][0]
    weights, width = 3 * 1024 * 2048, 2 if form == "plain" else 0.5 + 2 / 128
    assert (row["flops"], row["evidence"]) == (2 * tokens * 2 * weights, "inferred")
    assert row["bytes"] == pytest.approx(reached * weights * width + tokens * 2 * 8192 * 2)


@pytest.mark.parametrize(
    "op", ["triton_per_fused_embedding_native_layer_norm_0", "triton_poi_fused_index_put_1", "aten::take"]
)
def test_a_table_that_is_reached_by_index_is_not_counted_whole(op, tmp_path):
    kernel = POINTWISE if op.startswith("aten") else op
    trace = Trace().op(op, [tensor(50_000, 768), tensor(512, dtype="long int")], (kernel, 100))
    assert trace.report(tmp_path)["gpus"][0]["kernels"][0]["bytes"] is None


def test_shapes_far_too_large_for_the_time_are_set_aside(tmp_path):
    report = Trace().matmul().matmul(m=10**8).report(tmp_path)
    assert report["gpus"][0]["flops"] == 2 * 8448 * 8192**2
    assert any("FLOPs and bytes of 1 operator call" in warning for warning in report["warnings"])


def reported(case):
    return gpuwhy_json("report", DATA / f"faults/trace_{case}.json")["gpus"][0]


def test_the_reported_operators_cost_what_they_should():
    assert reported("efficient_attention_window")["flops"] == pytest.approx(7.216e11, rel=0.03)
    assert reported("grouped_mm_few_rows_many_experts")["kernels"][0]["bytes"] == pytest.approx(6.04e8, rel=0.01)
    assert reported("scaled_grouped_mm_v2")["ledger_ns"]["unknown"] == 0


def test_the_reported_collectives_are_told_from_compute():
    assert reported("gemm_fused_with_all_reduce")["ledger_ns"]["communication"] == 0
    assert reported("userbuffers_collective")["ledger_ns"]["communication"] == 6_000_000


@pytest.mark.parametrize(
    ("kernel", "communication"),
    [("gemm_reduce_scatter_kernel<half>", 0), ("userbuffers_fp16_sum_inplace_gpu_mc_ag<4>(int)", 700_000)],
)
def test_a_collective_is_communication_unless_it_is_a_matmul_too(kernel, communication, tmp_path):
    gpu = Trace().matmul().kernel(kernel, 700).report(tmp_path)["gpus"][0]
    assert gpu["ledger_ns"]["communication"] == communication


def test_packed_sequences_have_unknown_flops(tmp_path):
    offsets = tensor(65, dtype="int")
    inputs = [*[tensor(1, 16384, 16, 64)] * 3, value(), offsets, offsets, value(256), value(256), value(0), value(0)]
    assert (
        Trace().op("aten::_efficient_attention_forward", inputs, (FLASH, 9000)).report(tmp_path)["gpus"][0]["flops"]
        is None
    )


@pytest.mark.parametrize("dtype", ["c10::BFloat16", FP32])
def test_a_depthwise_convolution_is_not_told_to_pad_or_use_tensor_cores(dtype, tmp_path):
    inputs = [
        tensor(256, 116, 28, 28, dtype=dtype),
        tensor(116, 1, 7, 7, dtype=dtype),
        *conv_settings(1, 3, groups=116),
    ]
    findings = Trace().op("aten::_convolution", inputs, ("conv2d_c1_k1_nhwc", 900)).report(tmp_path)["findings"]
    assert not {"misaligned_shapes", "no_tensor_cores"} & {finding["id"] for finding in findings}
