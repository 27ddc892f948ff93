"""What a config.json says besides sizes: chunked attention, quantized weights, and the class that it was saved from."""

import json

import pytest
from harness import DATA, gpuwhy, gpuwhy_json, shared
from pytest import approx


def case(name):
    return json.loads((DATA / f"faults/config_{name}.json").read_text())


LLAMA4 = case("chunked_attention")
LLAMA = case("fsdp_class_prefix") | {"architectures": ["LlamaForCausalLM"]}
# Llama 3's 8B: the matrices of a layer, the output layer, and the norms.
ATTENTION, MLP, HEAD, NORMS = 2 * 4096 * (4096 + 1024), 3 * 4096 * 14336, 128256 * 4096, 65 * 4096
ROWS = 3 * 4096 + 2 * 1024 + 2 * 14336
H100 = ["--gpu", "h100-sxm"]


@pytest.fixture
def mfu(tmp_path):
    def run(config, *flags):
        (tmp_path / "config.json").write_text(json.dumps(config))
        return gpuwhy_json("mfu", "--config", tmp_path, *flags)

    return run


def without(config, *keys):
    return {key: value for key, value in config.items() if key not in keys}


def unmasked(answer):
    base = answer["mfu_without_attention"]
    return (answer["mfu_without_masked_attention"] - base) / (answer["mfu"] - base)


def test_llama_4_attends_within_chunks(mfu):
    answer = mfu(LLAMA4, "--seq-len", 131072, "--tokens-per-second", 1500, *H100)
    assert unmasked(answer) == approx((12 + 36 / 16) / 48 / 2)
    assert 0.235 < answer["mfu_without_masked_attention"] < 0.265


@pytest.mark.parametrize(
    ("changes", "chunked"),
    [
        ({}, 36),
        ({"no_rope_layers": []}, 36),
        ({"no_rope_layer_interval": 2}, 24),
        ({"no_rope_layers": [1] * 5 + [0] * 43}, 5),
        ({"no_rope_layers": [1] * 48, "layer_types": ["chunked_attention"] * 7 + ["full_attention"] * 41}, 7),
        ({"attention_chunk_size": None}, 0),
    ],
)
@pytest.mark.parametrize("tokens", [5000, 8192, 20000])
def test_chunks_lie_at_fixed_places_in_the_layers_that_the_config_names(mfu, changes, chunked, tokens):
    config = {"model_type": "llama4", "text_config": without(LLAMA4, "layer_types", "no_rope_layers") | changes}
    in_chunks = sum(position % 8192 + 0.5 for position in range(tokens))
    answer = mfu(config, "--seq-len", tokens, "--tokens-per-second", 100, *H100)
    assert unmasked(answer) == approx((chunked * in_chunks / tokens**2 + (48 - chunked) / 2) / 48)
    cached = chunked * ((tokens - 1) % 8192 + 1) + (48 - chunked) * tokens
    assert mfu(config, "--decode", "--seq-len", tokens)["kv_cache_bytes_per_step"] == approx(cached * 2 * 8 * 128 * 2)


def llama_bytes(attention, mlp=None, head=16, layers=32):
    """From the bits of each part; the layers past `layers` have 16."""
    quantized = ATTENTION * attention + MLP * (mlp or attention)
    return (layers * quantized + (32 - layers) * (ATTENTION + MLP) * 16 + HEAD * head + NORMS * 16) / 8


def group(targets=("Linear",), **weights):
    return {"targets": list(targets), "weights": weights}


def compressed(*groups, ignore=("lm_head",)):
    named = {f"group_{i}": each for i, each in enumerate(groups)}
    return {"quant_method": "compressed-tensors", "config_groups": named, "ignore": list(ignore)}


INT4 = 4 + 20 / 128
W4 = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128, "symmetric": True}
NVFP4 = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128}
BY_ROW = 8 + 32 * ROWS / (ATTENTION + MLP)
QUANTIZED = {
    "awq": (case("awq_4bit")["quantization_config"], llama_bytes(INT4)),
    "old awq": ({"quant_method": "AWQ", "w_bit": 4, "q_group_size": 64, "zero_point": False}, llama_bytes(4.25)),
    "awq without attention": (
        {"quant_method": "awq", "bits": 4, "modules_to_not_convert": ["self_attn", "gate"]},
        llama_bytes(16, INT4),
    ),
    "gptq by row": (GPTQ | {"bits": 8, "group_size": -1}, llama_bytes(8 + (BY_ROW - 8) * 24 / 32)),
    "gptq with its head": (GPTQ | {"lm_head": True}, llama_bytes(INT4, head=INT4)),
    "gptq by module": (
        GPTQ | {"dynamic": {r"+:.*\.mlp\.": {"bits": 8}, r"-:.*\.3[01]\.": {}}},
        llama_bytes(INT4, 8 + 24 / 128, layers=30),
    ),
    "nf4": ({"quant_method": "bitsandbytes", "load_in_4bit": True, "load_in_8bit": False}, llama_bytes(4.5)),
    "nf4, twice": ({"load_in_4bit": True, "bnb_4bit_use_double_quant": True}, llama_bytes(4.127)),
    "int8": (
        {"quant_method": "bitsandbytes", "load_in_8bit": True, "llm_int8_skip_modules": ["model.layers.1"]},
        llama_bytes(BY_ROW, layers=31),
    ),
    "fp8": ({"quant_method": "fp8", "ignored_layers": ["lm_head"]}, llama_bytes(8)),
    "fp8 in blocks": ({"quant_method": "fp8", "weight_block_size": [128, 128]}, llama_bytes(8 + 32 / 128**2)),
    "w4a16": (compressed(group(**W4)), llama_bytes(4.125)),
    "w4a16 with its head": (compressed(group(**W4), ignore=[]), llama_bytes(4.125, head=4.125)),
    "mixed groups": (
        compressed(group(num_bits=8, strategy="tensor"), group([r"re:(?!.*attn).*_proj$"], **NVFP4)),
        llama_bytes(8, 4.5),
    ),
    "ignored by expression": (compressed(group(**W4), ignore=["re:.*head", "re:.*self_attn"]), llama_bytes(16, 4.125)),
    "modelopt": (
        {
            "quant_method": "modelopt",
            "quant_algo": "NVFP4",
            "exclude_modules": ["lm_head", "model.layers.*.self_attn*"],
        },
        llama_bytes(16, 4.5),
    ),
    "modelopt by layer": (
        {
            "quant_algo": "MIXED_PRECISION",
            "quantized_layers": {f"model.layers.{i}.mlp": {"quant_algo": "FP8"} for i in range(20)},
        },
        llama_bytes(16, 8, layers=20),
    ),
    "mxfp4": ({"quant_method": "mxfp4"}, llama_bytes(4.25)),
}


@pytest.mark.parametrize("name", QUANTIZED)
def test_decoding_reads_quantized_weights_with_their_scales(mfu, name):
    quantization, expected = QUANTIZED[name]
    answer = mfu(LLAMA | {"quantization_config": quantization}, "--decode", "--dtype", "fp8")
    assert answer["weight_bytes_per_step"] == approx(expected, rel=1e-4)
    assert answer["parameters"] == 8_030_261_248 and "an estimate from the config" in " ".join(answer["notes"])


def test_awq_decodes_at_a_quarter_of_the_bandwidth(mfu):
    flags = ["--decode", "--seq-len", 1024, "--tokens-per-second", 180, *H100]
    assert 0.21 < mfu(case("awq_4bit"), *flags)["bandwidth_utilization"] < 0.26
    assert mfu(case("awq_4bit"), *flags, "--weight-bits", 8)["weight_bytes_per_step"] == llama_bytes(16) / 2


def test_only_the_experts_that_are_read_count_and_a_wrapped_model_has_longer_names(mfu):
    ignore = ["language_model.lm_head", r"re:language_model\..*self_attn", "re:.*shared_expert"]
    config = {"model_type": "llama4", "text_config": LLAMA4}
    plain = mfu(config, "--decode")["weight_bytes_per_step"]
    quantized = mfu(config | {"quantization_config": compressed(group(**W4), ignore=ignore)}, "--decode")
    assert plain - quantized["weight_bytes_per_step"] == approx(48 * 3 * 5120 * 8192 * (16 - 4.125) / 8)


@pytest.mark.parametrize(
    ("name", "embedding", "stored"), [("gpt-oss-20b", 201088 * 2880, 13.76e9), ("deepseek-v3", 129280 * 7168, 673e9)]
)
def test_published_configs_give_the_size_of_their_weights(name, embedding, stored):
    answer = gpuwhy_json("mfu", "--config", shared(f"samples/hf_config/{name}.config.json"), "--decode", "--batch", 1e5)
    assert answer["weight_bytes_per_step"] + 2 * embedding == approx(stored, rel=0.005)


def test_the_own_file_of_autogptq_is_read(mfu, tmp_path):
    inside = mfu(LLAMA | {"quantization_config": GPTQ}, "--decode")["weight_bytes_per_step"]
    (tmp_path / "quantize_config.json").write_text(json.dumps({"bits": 4, "group_size": 128, "desc_act": False}))
    assert mfu(LLAMA, "--decode")["weight_bytes_per_step"] == inside < 5e9


def test_the_weights_of_mlx_are_not_taken_as_unquantized(mfu):
    assert mfu(LLAMA | {"quantization": {"bits": 4, "group_size": 64}}, "--decode")["weight_bytes_per_step"] is None


def test_model_optimizers_own_file_is_read_with_its_cache(mfu, tmp_path):
    beside = {"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8", "exclude_modules": ["lm_head"]}}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps(beside))
    answer = mfu(LLAMA, "--decode", "--seq-len", 10)
    assert answer["weight_bytes_per_step"] == approx(llama_bytes(8), rel=1e-4)
    assert answer["kv_cache_bytes_per_step"] == 10 * 32 * 2048
    assert mfu(LLAMA, "--decode", "--seq-len", 10, "--kv-bits", 16)["kv_cache_bytes_per_step"] == 10 * 32 * 4096


@pytest.mark.parametrize(
    "quantization",
    [
        {"quant_method": "aqlm"},
        {"quant_method": "gptq"},
        GPTQ | {"bits": "four"},
        {"quant_method": "modelopt", "quant_algo": "NEW"},
        compressed(group(["HomemadeLinear"], **W4)),
        compressed(group(**W4), ignore=["re:(("]),
        compressed(group(**W4), ignore=[f"re:.*layers.{i}.unheard_of" for i in range(2000)]),
        compressed(group(**W4)) | {"sparsity_config": {"format": "sparse-24-bitmask"}},
    ],
)
def test_weights_that_are_quantized_in_an_unknown_way_are_of_unknown_size(mfu, quantization, tmp_path):
    flags = ["--decode", "--tokens-per-second", 100, *H100]
    answer = mfu(LLAMA | {"quantization_config": quantization}, *flags)
    assert answer["weight_bytes_per_step"] is None and answer["bandwidth_utilization"] is None and answer["mfu"] > 0
    text = " ".join(gpuwhy("mfu", "--config", tmp_path, *flags).stdout.split())
    assert "unknown size" in text and "give --weight-bits" in text and "ceiling" not in text


@pytest.mark.parametrize("prefix", ["FSDP", "FSDPFSDP", "DDP", "FSDPCheckpointWrapper", "TF", "transformers.models."])
@pytest.mark.parametrize(("name", "parameters"), [("LlamaForCausalLM", 8_030_261_248), ("LlamaModel", 7_504_924_672)])
def test_a_wrappers_prefix_changes_nothing(mfu, prefix, name, parameters):
    for config in (LLAMA, without(LLAMA, "model_type")):
        assert mfu(config | {"architectures": [prefix + name]})["parameters"] == parameters


@pytest.mark.parametrize("name", ["DistributedDataParallel", "OptimizedModule", "PeftModelForCausalLM"])
def test_a_wrappers_own_name_leaves_the_model_type(mfu, name):
    assert mfu(LLAMA | {"architectures": [name]})["parameters"] == 8_030_261_248


@pytest.mark.parametrize("name", ["LlavaLlamaForCausalLM", "FSDPHomemadeForCausalLM"])
def test_another_prefix_is_another_model(name, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA | {"architectures": [name]}))
    assert "unknown architecture" in gpuwhy("mfu", "--config", tmp_path, status=2).stderr
