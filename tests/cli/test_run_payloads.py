"""What gpuwhy run takes from NVTX: XLA's instructions, NCCL's sizes, and the registered names of ranges."""

import shlex

import pytest
import recording_file
from fake_gpu import FakeGpu
from harness import DATA, gpuwhy, gpuwhy_json
from nvtx_script import Module, Nccl, Script
from pytest import approx

STEPS, MIB = 4, 1 << 20
CALLERS = "/job/train.py:40:8[&lt;module&gt;]"
GEMM = (
    "gemm = (f32[512,128]{1,0}, s8[4096]{0}) custom-call(x, /*index=1*/bitcast.2), "
    'custom_call_target="__cublas$lt$matmul", metadata={op_name="jit(step)/jvp()/dot_general" stack_frame_id=3}, '
    'backend_config={"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"],'
    '"rhs_contracting_dimensions":["0"],"lhs_batch_dimensions":[],"rhs_batch_dimensions":[]}}}',
    "- /job/train.py:30:4[step]\n-- /job/my models/net.py:11:24[Net.&lt;lambda&gt;]",
)
# Its first operand is made by a fusion inside it, whose computation XLA lists only with that inner fusion.
TRITON = (
    "triton = bf16[64,32]{1,0} fusion(a, b), kind=kCustom, calls=outer",
    "- /job/train.py:30:4[step]\n-- /job/net.py:20:1[f] neg\n-- /job/net.py:21:1[f] dot_general",
    """outer {
  p0 = bf16[64,16]{1,0} parameter(0)
  inner_fusion = bf16[64,16]{1,0} fusion(p0), kind=kCustom, calls=inner
  p1 = bf16[16,32]{1,0} parameter(1)
  ROOT dot = bf16[64,32]{1,0} dot(inner_fusion, p1), lhs_contracting_dims={1}, rhs_contracting_dims={0}, \
metadata={op_name="jit(step)/transpose(jvp(Net))/dot_general"}
} // outer""",
)
INNER = (
    "inner_fusion = bf16[64,16]{1,0} fusion(p0), kind=kCustom, calls=inner",
    "",
    "inner {\n  q = bf16[64,16]{1,0} parameter(0)\n  ROOT neg = bf16[64,16]{1,0} negate(q)\n} // inner",
)
# It has no name of its own, and most of it is on line 51.
LOOP = (
    "loop = f32[1000]{0} fusion(y), kind=kLoop, calls=fused",
    "- /job/net.py:50:1[g] jit(step)/neg\n- /job/net.py:51:1[g] jit(step)/exp\n- /job/net.py:51:9[g] jit(step)/tanh",
    "fused {\n  r = bf16[1000]{0} parameter(0)\n"
    '  ROOT e = f32[1000]{0} exponential(r), metadata={op_name="jit(step)/exp"}\n}',
)
MAKERS = [("x = f32[512,256]{1,0:T(8,128)} parameter(0)",), ("bitcast.2 = f32[256,128]{1,0} bitcast(w)",)]
GEMM_FLOPS, TRITON_FLOPS = 2 * 512 * 256 * 128, 2 * 64 * 16 * 32


@pytest.fixture
def gpu(tmp_path):
    return FakeGpu(tmp_path)


@pytest.fixture
def script():
    return Script()


def run(gpu, *scripts, flags=()):
    commands = [script.command(gpu.folder / f"script{i}") for i, script in enumerate(scripts)]
    line = " & ".join(shlex.join(map(str, command)) for command in commands) + "; wait"
    return gpu.run("sh", "-c", line, flags=["--no-counters", "--no-report", "--trace-all", "--delay", 0, *flags])


def model(script):
    return Module(script, CALLERS, *MAKERS, INNER, GEMM, TRITON, LOOP)


def launch_model(module):
    for _ in range(2):  # two layers with one instruction, as in a loop
        module.launch("gemm", "sm90_xmma_gemm_f32f32_tf32f32", "splitKreduce_kernel")
    module.launch("triton", "gemm_fusion_dot_1")
    module.launch("loop", "loop_exponential_fusion")


def run_model(script, module, in_graph=False):
    if in_graph:
        with module.running(), script.capture():
            launch_model(module)
    for _ in range(STEPS):
        with script.step(), module.running():
            script.add("replay") if in_graph else launch_model(module)


def lines(gpu):
    first = gpu.report()["gpus"][0]
    return {
        (site["file"], site["line"], site["function"], site["pass"]): [
            (site[key] or 0) / first["steps"] for key in ("flops", "bytes")
        ]
        for site in first["sites"]
        if site["file"].startswith("/job/")
    }


EXPECTED_LINES = {
    ("/job/my models/net.py", 11, "Net.<lambda>", "forward"): approx(
        [2 * GEMM_FLOPS, 2 * 4 * (512 * 256 + 256 * 128 + 512 * 128)]
    ),
    ("/job/net.py", 21, "f", "backward"): approx([TRITON_FLOPS, 2 * (64 * 16 + 16 * 32 + 64 * 32)]),
    ("/job/net.py", 51, "g", None): approx([0, 6000]),
}


@pytest.mark.parametrize("in_graph", [False, True])
def test_each_kernel_of_xla_has_its_operator_cost_and_line(gpu, script, in_graph):
    run_model(script, model(script), in_graph)
    run(gpu, script)
    assert lines(gpu) == EXPECTED_LINES
    gemm = gpu.kernels()["sm90_xmma_gemm_f32f32_tf32f32"]
    assert (gemm["operator"], gemm["shapes"]) == ("dot_general", "[512,256]x[256,128]")
    assert gpu.kernels()["loop_exponential_fusion"]["operator"] == "exp"
    assert sum(len(record.instructions) for record in gpu.records("Payloads")) == 3


def test_a_large_module_keeps_its_last_instructions(gpu, script):
    Module(script, CALLERS)
    script.add("flood", 2000, 20_000)
    run_model(script, model(script))
    run(gpu, script)
    assert lines(gpu) == EXPECTED_LINES and "limit_reached" not in gpu.report()["warning_ids"]


def test_past_the_limit_the_module_in_use_stays_and_the_loss_of_another_is_counted(gpu, script):
    used, idle = model(script), Module(script, CALLERS, LOOP)
    for _ in range(5):
        Module(script, CALLERS)
        script.add("flood", 1000, 60_000)
        with used.running():
            pass
    with idle.running():
        idle.launch("loop", "forgotten")
    run_model(script, used)
    run(gpu, script)
    assert lines(gpu) == EXPECTED_LINES
    assert "2 NVTX ranges were left without a name" in gpu.warnings() and "1 payload was lost" in gpu.warnings()


def test_unreadable_hlo_is_counted_and_costs_nothing_else(gpu, script):
    cut = (TRITON[0], TRITON[1], TRITON[2][:120] + "\n[truncated]\n")
    module = Module(script, CALLERS, ("deep = " + "(" * 50 + "f32[1]" + ")" * 50 + " add(x)",), cut, LOOP)
    for _ in range(STEPS):
        with script.step(), module.running():
            for name in ("deep", "triton", "loop"):
                module.launch(name, f"{name}_fusion")
    run(gpu, script)
    assert [gpu.kernels()[f"{name}_fusion"]["bytes"] for name in ("deep", "triton")] == [None, None]
    assert lines(gpu)["/job/net.py", 51, "g", None] == approx([0, 6000])
    assert "could not read the HLO of 1 instruction" in gpu.warnings()


def test_xla_loses_its_domain_when_the_program_starts_a_profiler(gpu, script):
    run_model(script, model(script))
    for step in ("held", "profile", "held"):
        script.add(step)
    assert run(gpu, script).stdout.splitlines()[::2] == ["held", "none"]


@pytest.mark.parametrize("why", ["profiler", "no CUPTI"])
def test_xla_gets_no_domain_where_gpuwhy_could_not_use_it_or_take_it_back(gpu, script, why):
    script.add("profile") if why == "profiler" else gpu.set(cuda_version=11000)
    script.add("domain", "TSL")
    script.add("held")
    assert run(gpu, script).stdout.split()[-1] == "none"


def test_a_real_jax_job_names_its_line_and_has_the_flops_of_a_count_by_hand():
    gpu = gpuwhy_json("report", DATA / "payloads/jax_mlp_fp32.gpuwhy")["gpus"][0]
    matmuls = [site for site in gpu["sites"] if site["flops"]]
    assert {(site["line"], site["pass"]) for site in matmuls} == {(137, "forward"), (137, "backward")}
    assert sum(site["flops"] for site in matmuls) / gpu["steps"] == approx(17 * 2 * 8192 * 4096**2, rel=0.001)
    assert gpu["ledger_ns"]["unknown"] < 0.01 * gpu["window_ns"]


def collectives(report):
    """Each kind and size of group, with the bytes of one call."""
    rows = report["gpus"][0]["collectives"]
    return sorted((row["name"], row["group_size"] or 0, (row["bytes"] or 0) / row["calls"] / MIB) for row in rows)


@pytest.mark.parametrize("hashes", [True, False])
@pytest.mark.parametrize("in_graph", [False, True])
def test_collectives_have_their_full_sizes(gpu, script, hashes, in_graph):
    nccl = Nccl(script, hashes)

    def exchange():
        for name in ("AllReduce", "AllGather", "ReduceScatter", "Broadcast"):
            nccl.call(name, 7, MIB, name)
        nccl.call("AlltoAll", 7, 2 * MIB, "SendRecv")
        nccl.call("Send", 7, 3 * MIB, "SendRecv", peer=1)

    nccl.init(7, 4)
    if in_graph:
        with script.capture():
            exchange()
    for _ in range(STEPS):
        with script.step():
            script.add("replay") if in_graph else exchange()
    run(gpu, script)
    sizes = {"all_reduce": 1, "all_gather": 4, "reduce_scatter": 4, "broadcast": 1, "all_to_all": 8, "send": 3}
    assert collectives(gpu.report()) == sorted((name, 4, size) for name, size in sizes.items())


def test_the_calls_of_a_group_go_to_the_kernels_at_its_end(gpu, script):
    nccl = Nccl(script)
    for communicator, ranks in ((7, 4), (8, 2), (9, 3)):
        nccl.init(communicator, ranks)
    for _ in range(STEPS):
        with script.step():
            with nccl.group("AllReduce"):
                for size in (1, 2):
                    with nccl.group():
                        nccl.call("AllReduce", 7, size * MIB)
            with nccl.group("SendRecv"):
                for peer in range(4):
                    nccl.call("Send", 7, MIB, peer=peer)
                    nccl.call("Recv", 7, MIB, peer=peer)
            with nccl.group("SendRecv", "SendRecv"):
                nccl.call("Recv", 9, 5 * MIB, peer=0)
                nccl.call("Send", 8, 6 * MIB, peer=1)
            with nccl.group("AllGather", "AllGather"):  # too much for one kernel
                nccl.call("AllGather", 8, 7 * MIB)
    run(gpu, script)
    expected = [("all_gather", 2, 7), ("all_reduce", 4, 3), ("all_to_all", 4, 4), ("receive", 3, 5), ("send", 2, 6)]
    assert collectives(gpu.report()) == expected


def test_kernels_that_cannot_be_told_apart_get_no_size(gpu, script):
    nccl = Nccl(script)
    for _ in range(STEPS):
        with script.step(), nccl.group(*["AllReduce"] * 3):
            nccl.call("AllReduce", 7, MIB)
            nccl.call("AllReduce", 8, MIB)
    run(gpu, script)
    assert collectives(gpu.report()) == [("all_reduce", 0, 0)]
    assert f"found no size for {3 * STEPS} kernels" in gpu.warnings()


@pytest.mark.parametrize(("world", "expected"), [(3, ("all_gather", 2, 2)), (16, ("all_gather", 0))])
def test_a_split_communicator_is_counted_only_if_every_rank_is_here(gpu, world, expected):
    scripts = [Script() for _ in range(3)]
    for script in scripts:
        Nccl(script).init(7, world)
    for script in scripts[:2]:
        Nccl(script).init(8, world, "CommSplit")  # it gives its parent's size
        for _ in range(STEPS):
            Nccl(script).call("AllGather", 8, MIB, "AllGather")
    run(gpu, *scripts)
    assert [row[: len(expected)] for row in collectives(gpu.report())] == [expected]


def test_xla_gives_the_size_of_a_group_that_nccl_does_not(gpu, script):
    gather = "gather = (f32[262144]{0}, f32[1048576]{0}) all-gather-start(x), replica_groups=[2,4]<=[8], dimensions={0}"
    reduce = "reduce = f32[262144]{0} all-reduce-start(x), replica_groups={{0,1},{2,3}}, to_apply=add"
    module = Module(script, CALLERS, ("x = f32[262144]{0} parameter(0)",), (gather,), (reduce,))
    for _ in range(STEPS):
        with script.step(), module.running():
            with module.thunk("gather"):
                Nccl(script).call("AllGather", 7, MIB, "AllGather")
            module.launch("reduce", "AllReduceKernelImpl")
    run(gpu, script)
    assert collectives(gpu.report()) == [("all_gather", 4, 4), ("all_reduce", 2, 1)]


def test_a_real_recording_of_nccl_has_the_sizes_that_the_program_gave():
    """Of tests/gpu/workloads/nccl_ranks.py. An all-reduce is 1 MiB, or 5 in a graph."""
    found = collectives(gpuwhy_json("report", DATA / "payloads/nccl_ranks.gpuwhy"))
    of_three = {
        "all_gather": 3,
        "all_reduce": 3,
        "all_to_all": 3,
        "broadcast": 1,
        "reduce_scatter": 3,
        "send_receive": 1,
    }
    assert found == [("all_gather", 2, 2), *((name, 3, approx(size, rel=0.01)) for name, size in of_three.items())]


def test_a_servers_ranges_arrive_whole_after_any_number_of_names(gpu, script):
    usual = script.string("sglang", "step[DECODE bs=32]")
    for _ in range(5):
        script.add("flood", 1000, 60_000)
        with script.range("sglang", usual):
            pass
    texts = ["step[DECODE bs=32 g_sq=32 g_sk=55086]", "[Executor] _forward_step 7: 0 ctx reqs, 32 gen reqs"]
    pushed, started = (script.string("sglang", text) for text in texts)
    for _ in range(STEPS):
        with script.step():
            for key, kernel in ((usual, "usual"), (pushed, "pushed")):
                with script.range("sglang", key):
                    script.launch(kernel)
            script.add("start", started)
            script.launch("started")
            script.add("end")
    run(gpu, script)
    assert "limit_reached" not in gpu.report()["warning_ids"]
    for text, kernel in zip(["step[DECODE bs=32]", *texts], ["usual", "pushed", "started"]):
        kernels = gpuwhy_json("report", gpu.recording, "--range", text)["gpus"][0]["kernels"]
        assert [each["name"] for each in kernels] == [kernel]


def test_a_purpose_that_points_nowhere_is_damage(gpu, script):
    run_model(script, model(script))
    run(gpu, script)
    first = recording_file.frame(recording_file.encode(gpu.records("Start")))
    rest = recording_file.encode(record for record in gpu.records() if record.type not in ("Start", "Payloads"))
    gpu.recording.write_bytes(recording_file.HEADER + first + recording_file.frame(rest))
    assert "is damaged at byte" in gpuwhy("report", gpu.recording, status=None).stderr


def test_a_jax_loop_that_waits_for_each_step_is_told_so_on_that_line():
    """A Flax transformer on an H200, whose line 47 calls the compiled step and block_until_ready."""
    report = gpuwhy_json("report", DATA / "payloads/jax_transformer.gpuwhy")
    assert [(entry["action"], entry["site"]["line"]) for entry in report["plan"]] == [("prepare_ahead", 47)]
    assert "block_until_ready" in report["plan"][0]["fix"]
    [gpu] = report["gpus"]
    assert sum(site["idle_ns"] for site in gpu["sites"] if site["line"] == 47) > 0.95 * gpu["ledger_ns"]["launch_gaps"]
