"""Windows, chunks and caches in each back end of fused attention, against a count of the scores that they leave."""

import pytest
from pytest import approx
from traces import Trace, tensor, value

FLASH = "flash_fwd_kernel<bfloat16_t>"
TOKENS, HEADS, WIDTH, SPAN = 4096, 8, 64, 256
ROWS = tensor(1, TOKENS, HEADS, WIDTH)
LEFT = SPAN - 1

# The arguments after q, k and v, by their positions.
FORWARD = {
    "aten::_flash_attention_forward": {8: True, 11: LEFT, 12: 0},
    "aten::_efficient_attention_forward": {9: 1, 13: SPAN},
    "flash_attn::_flash_attn_forward": {5: False, 6: LEFT, 7: 0},
    "FlashAttnFunc": {5: True, 6: [LEFT, -1]},
    "flash_attn_3::_flash_attn_forward": {24: True, 25: LEFT, 26: -1, 27: 0},
    "flash_attn_3::fwd": {24: True, 25: LEFT, 26: 0},
    "xformers_flash::flash_fwd": {10: True, 11: LEFT, 12: -1},
    "xformers::efficient_attention_forward_cutlass": {9: 2, 12: SPAN},
    "xformers::efficient_attention_forward_ck": {9: 1, 12: SPAN},
    "aiter::mha_fwd": {5: True, 6: LEFT, 7: 0},
}
BACKWARD = {
    "aten::_flash_attention_backward": {11: True, 15: LEFT, 16: 0},
    "aten::_efficient_attention_backward": {14: 1, 18: SPAN},
    "flash_attn::_flash_attn_backward": {11: True, 12: LEFT, 13: -1},
    "flash_attn_3::_flash_attn_backward": {16: True, 17: LEFT, 18: 0},
    "flash_attn_3::bwd": {16: True, 17: LEFT, 18: 0},
    "xformers_flash::flash_bwd": {0: False, 4: ROWS, 13: True, 14: LEFT, 15: -1},
    "xformers::efficient_attention_backward_ck": {15: 1, 17: SPAN},
    "aiter::mha_bwd": {8: True, 9: LEFT, 10: 0},
}
IN_WINDOW = sum(min(query + 1, SPAN) for query in range(TOKENS))


def arguments(given, tensors=3):
    given = dict.fromkeys(range(tensors), ROWS) | given
    listed = [given.get(position, "") for position in range(max(given) + 1)]
    return [each if isinstance(each, tuple) else value(each) for each in listed]


def row(tmp_path, op, inputs):
    return Trace().op(op, inputs, (FLASH, 500)).report(tmp_path)["gpus"][0]["kernels"][0]


def flops(scores, matmuls=2):
    return approx(2 * matmuls * HEADS * WIDTH * scores, rel=0.01)


@pytest.mark.parametrize("op", FORWARD)
def test_a_window_counts_its_width_going_forward(tmp_path, op):
    assert row(tmp_path, op, arguments(FORWARD[op]))["flops"] == flops(IN_WINDOW)


@pytest.mark.parametrize("op", BACKWARD)
def test_a_window_counts_its_width_going_back(tmp_path, op):
    assert row(tmp_path, op, arguments(BACKWARD[op], tensors=4))["flops"] == flops(IN_WINDOW, matmuls=5)


def test_a_window_may_look_both_ways(tmp_path):
    scores = sum(min(query + 100, TOKENS - 1) - max(query - 300, 0) + 1 for query in range(TOKENS))
    inputs = arguments({5: False, 6: 300, 7: 100})
    assert row(tmp_path, "flash_attn::_flash_attn_forward", inputs)["flops"] == flops(scores)


def test_chunks_attend_within_themselves(tmp_path):
    inputs = arguments({24: True, 25: -1, 26: -1, 27: 1000})
    assert row(tmp_path, "flash_attn_3::fwd", inputs)["flops"] == flops(sum(i % 1000 + 1 for i in range(TOKENS)))


def test_the_window_of_the_operator_inside_a_wrapper_counts(tmp_path):
    inner = "flash_attn::_flash_attn_forward"
    trace = Trace().op(inner, arguments(FORWARD[inner]), (FLASH, 500))
    wrapper = Trace().op("FlashAttnFunc", arguments({5: True}), (FLASH, 500))
    assert wrapper.report(tmp_path)["gpus"][0]["kernels"][0]["evidence"] == "inferred"
    trace.events.append(wrapper.events[-1] | {"ts": 990, "dur": 100})
    assert trace.report(tmp_path)["gpus"][0]["flops"] == flops(IN_WINDOW)


def test_keys_outside_every_window_are_not_read(tmp_path):
    inputs = arguments({0: tensor(1, 1, HEADS, WIDTH), 8: True, 11: LEFT, 12: 0})
    kernel = row(tmp_path, "aten::_flash_attention_forward", inputs)
    assert (kernel["flops"], kernel["bytes"]) == (flops(SPAN), approx(2 * (SPAN + 1) * HEADS * WIDTH * 2))


@pytest.mark.parametrize(
    ("op", "position", "dims"),
    [("aten::_flash_attention_forward", 13, [1]), ("flash_attn_3::fwd", 14, [1, 16])],
)
def test_a_cache_whose_used_part_is_data_is_unknown(tmp_path, op, position, dims):
    kernel = row(tmp_path, op, arguments(FORWARD[op] | {position: tensor(*dims, dtype="int")}))
    assert (kernel["flops"], kernel["bytes"]) == (None, None)
