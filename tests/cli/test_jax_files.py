"""JAX's profiles: XPlane files, their folders, and the Chrome JSON that is made of them."""

import gzip
import json
import random

import pytest
from harness import DATA, ROOT, gpuwhy, gpuwhy_json, shared
from xplanes import H100, Op, custom_call, field, gemm, hlo, kernels, message, parameter, plane, profile, replay, varint

SEED = ROOT / "tests/fuzz/seeds/xplane/program.xplane.pb"
MATMUL = profile([gemm("mm", 512, 256, 128)], kernels(("nvjet_tst", "mm")))


def report(data, *flags):
    return gpuwhy_json("report", "-", *flags, stdin=data)


def refusal(data):
    return gpuwhy("report", "-", stdin=data, status=2).stderr


def by_name(result):
    return {row["name"]: row for row in result["gpus"][0]["kernels"]}


def cost(op):
    (row,) = report(profile([op], kernels(("kernel", op.name))))["gpus"][0]["kernels"]
    return row["flops"], row["bytes"]


def unknown_share(gpu):
    return gpu["ledger_ns"]["unknown"] / gpu["window_busy_ns"]


def test_the_matmuls_of_amds_sample_have_exact_flops():
    (gpu,) = gpuwhy_json("report", shared("samples/xplane/mi300x_gemm.xplane.pb"))["gpus"]
    assert gpu["model"] == "mi300x" and unknown_share(gpu) < 0.01
    sizes = [(8192, 4096, 8192), (16384, 1024, 4096), (4096,) * 3, (2048, 8192, 2048), (1024,) * 3, (256,) * 3]
    assert [(row["shapes"], row["flops"]) for row in gpu["kernels"] if row["category"] == "matmul"] == [
        (f"[{m},{k}]x[{k},{n}]", 3 * 2 * m * k * n) for m, k, n in sizes
    ]


def test_xprofs_json_has_the_timeline_and_lines_of_its_xplane():
    (full,) = gpuwhy_json("report", shared("samples/xplane/mi300x_attention.xplane.pb"))["gpus"]
    result = gpuwhy_json("report", shared("samples/xplane/converted_by_xprof.trace.json.gz"))
    (gpu,) = result["gpus"]
    assert unknown_share(full) < 0.01
    assert gpu["events"] == full["events"] == 105 and gpu["busy_ns"] == pytest.approx(full["busy_ns"], abs=105)
    assert {24, 36} <= {site["line"] for site in gpu["sites"]} & {site["line"] for site in full["sites"]}
    assert gpu["flops"] is None and ".xplane.pb" in result["learn_more"]
    assert result["plan"][0]["action"] == "jit"


# The first layer needs no gradient of its input, but inside a scan it is like the others.
FLOPS_PER_STEP = {
    "mlp": 8 * 2 * 8192 * 4096 * 4096,
    "conv": 2 * 16 * 9 * (2 * 56 * 56 * 32 * 64 + 3 * 28 * 28 * 64 * 128),
    "attention": 2 * 3 * 2 * 4096 * 512 * 512 + 7 * 2 * 4 * 8 * 1024 * 1024 * 64 // 2,
    "scan": 4 * 3 * 2 * 2048 * 1024 * 1024,
}


@pytest.mark.parametrize("model", FLOPS_PER_STEP)
def test_real_steps_that_replay_from_graphs_have_the_flops_of_a_count_by_hand(model):
    result = gpuwhy_json("report", DATA / f"jax/{model}.xplane.pb.zst")
    (gpu,) = result["gpus"]
    assert (gpu["model"], gpu["steps"], gpu["step_source"]) == ("h200-sxm", 3, "profiler steps")
    assert gpu["flops"] == pytest.approx(3 * FLOPS_PER_STEP[model], rel=1e-9)
    assert gpu["ledger_ns"]["unknown"] == 0 and result["warnings"] == []
    assert all(row["roofline_share"] is None or row["roofline_share"] < 1 for row in gpu["kernels"])


def test_a_real_step_names_its_line_and_gets_advice_for_jax():
    result = gpuwhy_json("report", DATA / "jax/mlp.xplane.pb.zst")
    (gpu,) = result["gpus"]
    assert [(s["line"], s["function"], s["pass"]) for s in gpu["sites"][:2]] == [
        (11, "mlp", "backward"),
        (11, "mlp", "forward"),
    ]
    assert {(row["operator"], row["precision"]) for row in gpu["kernels"][:3]} == {("dot_general", "tf32")}
    assert "jnp.bfloat16" in result["plan"][0]["fix"]
    # The wait in block_until_ready is no work of the host's.
    assert "move_host_work" not in [step["action"] for step in result["plan"]]
    (twin,) = gpuwhy_json("report", DATA / "jax/mlp.trace.json.gz")["gpus"]
    assert (twin["events"], twin["steps"]) == (gpu["events"], 3)


def fusion(root, *operands, config=""):
    return Op("fusion", "fusion", root.result, *operands, calls=root, fields={43: config})


def convolution(target, result, *operands):
    labels = message({7: 0, 8: 3, 11: [1, 2], 4: 0, 3: 3, 6: [1, 2], 9: 0, 10: 3, 12: [1, 2]})
    return custom_call("conv", f"__cudnn$conv{target}", [result, "s8 4096"], *operands, fields={16: labels})


def attention(target="", **settings):
    config = {"intermediate_tensor_shape": {"dimensions": ["2", "8", "1024", "1024"]}, "mask_type": "NO_MASK"}
    operands = ["bf16 2 1024 8 64"] * 3
    return custom_call("a", f"__cudnn$fmhaSoftmax{target}", [operands[0], "s8 16"], *operands, config=config | settings)


TABLE, ROW, ROWS, BIG = "f32 1000 4096", "f32 1 4096", "f32 10 4096", 4 * 1000 * 4096
IMAGE, FILTER, OUTPUT = "bf16 8 32 32 16", "bf16 64 3 3 4", "bf16 8 16 16 64"  # four groups, and a stride of 2
CONVOLUTION = (2 * 8 * 16 * 16 * 64 * 9 * 4, 2 * (8 * 32 * 32 * 16 + 64 * 9 * 4 + 8 * 16 * 16 * 64))
SCORES, QKVO = 2 * 2 * 8 * 1024 * 1024 * 64, 4 * 2 * 2 * 1024 * 8 * 64
BATCHED = {30: message({1: [2], 2: [2], 3: [0], 4: [0]})}
TE = "{attn_heads = 8 : i64, input_batch = 2 : i64, kv_max_seqlen = 1024 : i64, mask_type = 2 : i64, q_max_seqlen = 1024 : i64, qk_head_dim = 64 : i64, v_head_dim = 64 : i64, window_size_left = -1 : i64}"  # noqa: E501
TE_WINDOW = TE.replace("mask_type = 2", "mask_type = 0").replace("-1 : i64", "511 : i64, window_size_right = 0 : i64")
SAME = parameter(0, TABLE)
COSTS = {
    "cublas, without its workspace": (gemm("mm", 512, 256, 128), 2 * 512 * 256 * 128, 2 * (512 * 384 + 128 * 256)),
    "fp8": (gemm("mm", 64, 32, 16, "f8e4m3fn", "__cublas$lt$matmul$f8"), 2 * 64 * 32 * 16, 96 * 16 + 2 * 64 * 32),
    "a batched dot on 4-bit weights in a fusion": (
        fusion(
            Op(
                "",
                "dot",
                "bf16 4 8 16",
                parameter(0, "bf16 4 8 32"),
                Op("", "convert", "bf16 4 16 32", parameter(1, "s4 4 16 32")),
                fields=BATCHED,
            ),
            "bf16 4 8 32",
            "s4 4 16 32",
        ),
        2 * 4 * 8 * 16 * 32,
        2 * 4 * 8 * 48 + 4 * 16 * 32 / 2,
    ),
    "forward": (convolution("Forward", OUTPUT, IMAGE, FILTER), *CONVOLUTION),
    "backward to the input": (convolution("BackwardInput", IMAGE, OUTPUT, FILTER), *CONVOLUTION),
    "backward to the filter": (convolution("BackwardFilter", FILTER, IMAGE, OUTPUT), *CONVOLUTION),
    "attention": (attention(), 2 * SCORES, QKVO),
    "causal attention, backward": (attention("Backward", mask_type="CAUSAL"), 5 * SCORES / 2, QKVO),
    "a sliding window": (attention(mask_type="CAUSAL", sliding_window_length=512), 2 * SCORES * 3 / 8, QKVO),
    "padded attention": (attention(mask_type="PADDING_CAUSAL"), None, None),
    "transformer engine": (
        custom_call("a", "te_fused_attn_forward_ffi", "bf16 2 1024 8 64", *["bf16 2 1024 8 64"] * 3, config=TE),
        SCORES,
        QKVO,
    ),
    "a window that ends at the query": (
        custom_call("a", "te_fused_attn_forward_ffi", "bf16 2 1024 8 64", *["bf16 2 1024 8 64"] * 3, config=TE_WINDOW),
        2 * SCORES * 3 / 8,
        QKVO,
    ),
    "attention without its lengths": (
        custom_call(
            "a",
            "te_fused_attn_forward_ffi",
            "bf16 2 1024 8 64",
            *["bf16 2 1024 8 64"] * 3,
            config=TE.replace("1024", "-1"),
        ),
        None,
        None,
    ),
    "one array twice": (Op("square", "multiply", TABLE, SAME, SAME), None, 2 * BIG),
    "a slice of a converted array": (
        fusion(Op("", "slice", ROW, Op("", "negate", TABLE, parameter(0, TABLE))), TABLE),
        None,
        2 * BIG / 1000,
    ),
    "a gather": (
        fusion(Op("", "gather", ROWS, parameter(0, TABLE), parameter(1, "s32 10")), TABLE, "s32 10"),
        None,
        2 * BIG / 100 + 40,
    ),
    "an update in place": (
        fusion(
            Op("", "bitcast", TABLE, Op("", "dynamic-update-slice", TABLE, parameter(0, TABLE), parameter(1, ROW))),
            TABLE,
            ROW,
        ),
        None,
        2 * BIG / 1000,
    ),
    "an update that is then changed all over": (
        fusion(
            Op("", "negate", TABLE, Op("", "dynamic-update-slice", TABLE, parameter(0, TABLE), parameter(1, ROW))),
            TABLE,
            ROW,
        ),
        None,
        2 * BIG + BIG / 1000,
    ),
    "a scatter": (Op("scatter", "scatter", TABLE, TABLE, "s32 10", ROWS), None, 3 * BIG / 100 + 40),
    "a kernel of the user's": (custom_call("own", "mosaic_gpu_v2", TABLE, TABLE, TABLE), None, None),
    "sizes that do not fit": (Op("dot", "dot", ROW, "f32 4 8 32", "f32 4 8 31", fields=BATCHED), None, None),
}


@pytest.mark.parametrize("case", COSTS)
def test_flops_and_bytes_from_the_hlo(case):
    op, flops, size = COSTS[case]
    assert cost(op) == (flops and pytest.approx(flops, rel=1e-9), size and pytest.approx(size, rel=1e-9))


@pytest.mark.parametrize(("numbers", "calls"), [((0, 0, 0, 0), 2), ((5, 5, 5, 5), 1), ((5, 5, 6, 6), 2)])
def test_the_kernels_of_one_execution_share_its_cost(numbers, calls):
    names = ["nvjet_tst", "splitKreduce_kernel"] * 2
    events = kernels(*((name, "mm", {"scope_range_id": n}) for name, n in zip(names, numbers, strict=True)))
    (gpu,) = report(profile([gemm("mm", 512, 256, 128)], events))["gpus"]
    assert gpu["flops"] == calls * 2 * 512 * 256 * 128


def test_launches_find_the_ranges_of_their_thread_on_another_line():
    calls = [
        ("hipModuleLaunchKernel", 10 + i, 1, {"correlation_id": i + 101, "hlo_module": "jit_step"}) for i in (0, 1)
    ]
    threads = {
        "Host Threads/9": calls,
        "another": [("jit_step:XLA GPU module", 0, 90, {})],
        "python": [("forward", 5, 20, {}), ("jit_step:XLA GPU module", 8, 9, {}), ("mm", 9, 5, {})],
    }
    events = kernels(("nvjet_tst", "mm"), ("nvjet_tst", "mm"), start=100)
    (gpu,) = report(profile([gemm("mm", 512, 256, 128)], events, threads=threads), "--range", "forward")["gpus"]
    assert gpu["flops"] == 2 * 512 * 256 * 128


def pointwise(name, size, fields=None):
    root = Op("", "negate", f"f32 {size}", parameter(0, f"f32 {size}"))
    return Op(name, "fusion", root.result, root.result, calls=root, fields=fields)


def scope(name):
    return {7: message({2: name, 3: "net.py", 4: 12})}


SCHEDULE = [
    pointwise("loop_fusion", 64, scope("jit(step)/jvp(Net)/first/neg")),
    gemm("q", 8, 8, 8),
    gemm("k", 16, 16, 16),
    pointwise("loop_fusion.1", 64, scope("jit(step)/transpose(jvp(Net))/while/body/second/jit(inner)/neg")),
    gemm("out", 32, 32, 32),
    pointwise("input_fusion", 128),
]


def test_a_graphs_kernels_take_their_instructions_from_the_schedule():
    names = ["loop_fusion", "gemm_q", "splitKreduce_kernel", "gemm_k", "loop_fusion", "gemm_out", "input_fusion"]
    result = report(profile(SCHEDULE, replay(*names)))
    rows = by_name(result)
    assert [rows[f"gemm_{name}"]["flops"] for name in ("q", "k", "out")] == [2 * 8**3, 2 * 16**3, 2 * 32**3]
    sites = {(s["module"], s["pass"], s["file"], s["line"]) for s in result["gpus"][0]["sites"] if s["file"]}
    assert sites == {("first", "forward", "net.py", 12), ("second", "backward", "net.py", 12)}


def test_kernels_that_the_schedule_does_not_explain_stay_unknown_and_are_counted():
    names = ["loop_fusion", "gemm_a", "gemm_b", "gemm_c", "loop_fusion", "gemm_out", "input_fusion"]
    result = report(profile(SCHEDULE, replay(*names)))
    assert [name for name, row in sorted(by_name(result).items()) if row["flops"]] == ["gemm_out"]
    assert any("3 GPU events" in warning for warning in result["warnings"])


def test_a_call_outside_the_graph_is_not_taken_for_one_inside():
    outside = kernels(("loop_fusion", "loop_fusion"), ("gemm_q", "q"))
    rows = by_name(
        report(profile(SCHEDULE, outside + replay("gemm_k", "loop_fusion", "gemm_out", "input_fusion", start=9000)))
    )
    assert [rows[f"gemm_{name}"]["flops"] for name in ("q", "k", "out")] == [2 * 8**3, 2 * 16**3, 2 * 32**3]


def test_a_loop_over_many_arrays_on_many_gpus_is_not_taken_for_damage():
    state = parameter(0, ["f32 64"] * 600)
    ops = [Op(f"part.{i}", "get-tuple-element", "f32 64", state) for i in range(600)] + SCHEDULE[:2]
    result = report(profile(ops, *[replay("loop_fusion", "gemm_q")] * 8))
    assert [gpu["flops"] for gpu in result["gpus"]] == [2 * 8**3] * 8


MESH = message({1: message({1: [message({2: 2})] * 2}), 2: message({1: 0})})


@pytest.mark.parametrize(
    "groups",
    [
        {49: [message({1: [0, 2]}), message({1: [1, 3]})]},
        {92: message({1: 2, 2: 2, 3: [2, 2], 4: [1, 0]})},
        {93: MESH},
    ],
    ids=["listed", "iota", "mesh"],
)
def test_collectives_have_their_size_and_their_gpus_group(groups):
    part, whole = "bf16 1000 500", "bf16 1000 1000"
    ops = [
        Op("a", "all-reduce-start", whole, whole, fields=groups | scope("jit(step)/dot_general")),
        Op("b", "all-gather-start", [part, whole], part, fields=groups),
        Op("c", "async-start", [[whole], part], whole, calls=Op("", "reduce-scatter", part, whole, fields=groups)),
    ]
    events = kernels(*((f"ncclDevKernel_{op.name}", op.name) for op in ops))
    result = report(profile(ops, *[events] * 4))
    assert by_name(result)["ncclDevKernel_a"]["operator"] == "all-reduce"
    for gpu, group in zip(result["gpus"], ["[0, 2]", "[1, 3]"] * 2, strict=True):
        assert sorted((row["name"], row["group"], row["group_size"], row["bytes"]) for row in gpu["collectives"]) == [
            (kind, group, 2, 2 * 10**6) for kind in ("all_gather", "all_reduce", "reduce_scatter")
        ]


def test_collectives_in_a_graph_are_matched_in_their_order():
    ops = [*SCHEDULE[:2], Op("a", "all-reduce-start", "f32 100", "f32 100"), Op("b", "all-to-all", "f32 9", "f32 9")]
    (gpu,) = report(profile(ops, replay("loop_fusion", "nccl_a", "gemm_q", "nccl_b")))["gpus"]
    assert {row["name"]: row["bytes"] for row in gpu["collectives"]} == {"all_reduce": 400, "all_to_all": 36}


def test_copies_keep_their_direction_and_size():
    details = {"memcpy_details": "kind_src:pageable kind_dst:device size:5000000 dest:0 async:1"}
    events = [("MemcpyH2D", 0, 500, details), ("Memset 3", 500, 9, {"Memset_details": "kind:device num_bytes:4096"})]
    rows = by_name(report(profile([], events)))
    assert rows["Memcpy HtoD (Pageable -> Device)"]["gbps"] == 10 and rows["Memset"]["bytes"] == 4096


def test_a_gpu_without_a_name_is_known_by_its_properties():
    device = {key: value for key, value in H100.items() if key != "gpu_device_name"}
    result = report(profile([], kernels(("k", "k")), device=device))
    assert result["gpus"][0]["model"] == "h100-sxm" and "enable_hlo_proto" in result["learn_more"]


def chrome(*events):
    names = [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
        {"ph": "M", "pid": 1, "tid": 7, "name": "thread_name", "args": {"name": "Stream #7(Compute)"}},
    ]
    rows = [{"ph": "X", "pid": 1, "tid": 7, "ts": start, "dur": 5, "name": "k"} for start in events]
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": [*names, *rows, {}]}).encode()


def write_run(logdir, date, host, length=1000):
    folder = logdir / "plugins/profile" / date
    folder.mkdir(parents=True, exist_ok=True)
    gpus = [kernels(("nvjet_tst", "mm"), start=sum(host.encode()), length=length)] * 2
    (folder / f"{host}.xplane.pb").write_bytes(profile([gemm("mm", 64, 64, 64)], *gpus, host=host))
    (folder / f"{host}.trace.json.gz").write_bytes(gzip.compress(chrome(1, 10)))
    (folder / "perfetto_trace.json.gz").write_bytes(gzip.compress(chrome(1, 10)))
    return folder


def test_a_folder_is_its_latest_run_with_every_host_once(tmp_path):
    logdir = tmp_path / "logs/train"
    write_run(logdir, "2026_03_01_09_59_30", "a", length=50)
    write_run(logdir, "2026_03_01_09_59_59", "a")
    latest = write_run(logdir, "2026_03_01_10_00_01", "b")
    write_run(logdir, "2026_03_01_10_00_01", "c")
    result = gpuwhy_json("report", tmp_path)
    assert [(gpu["host"], gpu["index"], gpu["busy_ns"]) for gpu in result["gpus"]] == [
        (host, index, 10**6) for host in "abc" for index in (0, 1)
    ]
    assert result["warning_ids"] == ["skipped_files"] and "2026_03_01_09_59_30" in result["warnings"][0]
    assert len(gpuwhy_json("report", *sorted(latest.iterdir()))["gpus"]) == 4


def test_the_json_stands_in_for_a_damaged_xplane(tmp_path):
    folder = write_run(tmp_path, "2026_03_01_10_00_00", "a")
    (folder / "a.xplane.pb").write_bytes(MATMUL[:-30])
    result = gpuwhy_json("report", tmp_path)
    assert [gpu["events"] for gpu in result["gpus"]] == [2]
    assert any("a.xplane.pb is an XPlane profile that is cut off" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (profile([]), "CPU alone"),
        (profile([], []), "block_until_ready"),
        (plane("/device:TPU:0"), "TPUs"),
        (chrome().replace(b"/device:GPU:0", b"/host:CPU"), "CPU alone"),
        (MATMUL[:-30], "cut off after"),
        (gzip.compress(MATMUL)[:-40], "cut off after"),
        (MATMUL + bytes(100), f"at byte {len(MATMUL)}"),
        (MATMUL + field(1, b"\x12\x7f/host"), "damaged XPlane"),
        (MATMUL + b"\x0a" + varint(2**31), "at most 2 GiB"),
        (chrome(1).replace(b"{}", b"?"), "damaged JAX trace"),
        (chrome(1).replace(b"{}", b'{"a":' + b"[" * 200), "nested more than 128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_reported_gets_its_cause(data, words):
    assert words in refusal(data)


def test_a_file_past_the_limit_or_with_a_wrong_start_is_refused(tmp_path):
    path = tmp_path / "a.xplane.pb"
    with path.open("wb") as file:
        file.write(MATMUL)
        file.truncate(2**31 + 1)
    assert "at most 2 GiB" in gpuwhy("report", path, status=2).stderr
    path.write_bytes(b"\x07" + MATMUL)
    assert "does not start as an XPlane" in gpuwhy("report", path, status=2).stderr


def test_a_json_that_is_cut_off_keeps_its_whole_events():
    result = report(chrome(1, 10, 20)[:-20])
    assert result["gpus"][0]["events"] == 2 and "cut_off" in result["warning_ids"]


def test_damaged_hlo_costs_only_the_flops():
    endless = pointwise("fusion", 8)
    endless.fields = {38: [0]}
    for proto in (hlo([endless]), hlo([pointwise("fusion", 8)])[:-3]):
        result = report(profile([], kernels(("fusion", "fusion")), proto=proto))
        assert result["gpus"][0]["kernels"][0]["bytes"] is None and "damaged_data" in result["warning_ids"]


def test_changed_bytes_give_a_report_or_an_error():
    rng = random.Random(16)
    for original in (SEED.read_bytes(), chrome(1, 10)):
        for _ in range(60):
            data = bytearray(original)
            for _ in range(rng.randint(1, 3)):
                data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 127, 255, rng.randrange(256)])
            result = gpuwhy("report", "-", stdin=bytes(data), status=None)
            assert result.returncode == 0 or (result.returncode == 2 and "standard input" in result.stderr)
