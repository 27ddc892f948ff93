import gzip
import sqlite3

import pytest
from harness import gpuwhy, gpuwhy_json, shared
from profiles import database, kernel_sums, timelines, timelines_in, warned

MS = 1_000_000
GEMM = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_nn"
SECRET = "API_KEY=hunter2"
STRINGS = [GEMM, "cudaLaunchKernel_v7000", "cudaGraphLaunch_v10000", SECRET]
A100 = {"id": 0, "name": "NVIDIA A100-SXM4-40GB", "smCount": 108, "cuDevice": 0, "busLocation": "0000:03:00.0"}
L4 = {"id": 1, "name": "NVIDIA L4", "smCount": 58, "cuDevice": 1, "busLocation": "0000:41:00.0"}


def global_id(pid, tid=0):
    return (1 << 48) + (pid << 24) + tid


def work(start, end, pid=10, **columns):
    return {"start": start, "end": end, "deviceId": 0, "streamId": 7, "globalPid": global_id(pid), **columns}


def kernel(start, end, **columns):
    sizes = {"gridX": 1080, "gridY": 1, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1}
    return work(start, end, **{"demangledName": 0, **sizes, **columns})


def call(start, correlation, pid=10, name=1):
    return {
        "start": start,
        "end": start + 5,
        "globalTid": global_id(pid, 1),
        "correlationId": correlation,
        "nameId": name,
    }


def nvtx(start, end, text, pid=10):
    return {"start": start, "end": end, "text": text, "globalTid": global_id(pid, 1), "eventType": 59}


def export(folder, gpus=(A100,), name="profile.sqlite", **tables):
    tables = {(key if "_" in key else f"CUPTI_ACTIVITY_KIND_{key.upper()}"): rows for key, rows in tables.items()}
    strings = [{"id": number, "value": value} for number, value in enumerate(STRINGS)]
    return database(folder / name, StringIds=strings, TARGET_INFO_GPU=gpus, **tables)


def test_a_card_without_a_row_gets_its_math_peak_from_the_exports_clock(tmp_path):
    card = {**A100, "name": "NVIDIA A800 40GB Active", "computeMajor": 8, "computeMinor": 0, "smCount": 108}
    path = export(tmp_path, [{**card, "clockRate": 1_410_000_000}], kernel=[kernel(MS, 2 * MS)])
    gpu = gpuwhy_json("report", path)["gpus"][0]
    assert (round(gpu["peak_tflops"]), gpu["peak_tflops_derived"], gpu["peak_gbps"]) == (312, True, None)


def test_an_engine_s_ranges_give_the_phases(tmp_path):
    steps = ["2 ctx reqs, 900 ctx tokens, 0 gen reqs", *["0 ctx reqs, 0 ctx tokens, 2 gen reqs"] * 3]
    path = export(
        tmp_path,
        kernel=[kernel(i * MS + 100, (i + 1) * MS, correlationId=i) for i in range(1, 5)],
        runtime=[call(i * MS + 10, i) for i in range(1, 5)],
        NVTX_EVENTS=[
            nvtx(i * MS, i * MS + 50, f"[Executor] _forward_step {i}: {text}") for i, text in enumerate(steps, 1)
        ],
    )
    phases = gpuwhy_json("report", path)["gpus"][0]["phases"]
    assert [(phase["name"], phase["tokens"], phase["window_ns"]) for phase in phases] == [
        ("prefill", 900, MS),
        ("decode", 6, 3 * MS),
    ]


def test_kernels_copies_and_memsets_make_the_timeline(tmp_path):
    path = export(
        tmp_path,
        kernel=[kernel(4 * MS, 6 * MS), kernel(5 * MS, 7 * MS, streamId=9)],
        memcpy=[work(MS, 3 * MS, bytes=10**7, copyKind=1, srcKind=0, dstKind=2), work(1, 99 * MS, copyKind=9)],
        memset=[work(8 * MS, 9 * MS, bytes=10**9)],
    )
    report = gpuwhy_json("report", path)
    assert timelines_in(report) == [(4, 8 * MS, 6 * MS)]
    assert report["gpus"][0]["ledger_ns"]["copies"] == 2 * MS
    assert kernel_sums(report["gpus"][0]) == {GEMM: (2, 4 * MS)}


@pytest.mark.parametrize(("kind", "offered"), [(11, True), (1, False)], ids=["migration", "plain_copy"])
def test_kernels_that_wait_for_unified_memory_are_told_to_prefetch(kind, offered, tmp_path):
    starts = range(MS, 60 * MS, 10 * MS)
    moves = [
        work(start + page * MS, start + page * MS + 50_000, bytes=2**20, copyKind=kind, streamId=9)
        for start in starts
        for page in range(9)
    ]
    path = export(tmp_path, kernel=[kernel(start, start + 10 * MS - 2000) for start in starts], memcpy=moves)
    plan = {entry["action"]: entry["saving"] for entry in gpuwhy_json("report", path)["plan"]}
    assert plan == ({"prefetch_pages": pytest.approx(0.77, abs=0.02)} if offered else {})


def test_ordinal_is_not_the_row_of_the_gpu_table(tmp_path):
    path = export(tmp_path, gpus=[{**A100, "cuDevice": 1}, {**L4, "cuDevice": 0}], kernel=[kernel(1, 9)])
    assert gpuwhy_json("report", path)["gpus"][0]["name"] == "NVIDIA L4"


def test_processes_that_each_see_one_gpu_are_kept_apart(tmp_path):
    views = [{"pid": 10, "cudaId": 0, "gpuId": 1}, {"pid": 11, "cudaId": 0, "gpuId": 0}]
    kernels = [kernel(1, 9, pid=10), kernel(1, 5, pid=11)]
    gpus = gpuwhy_json("report", export(tmp_path, [A100, L4], kernel=kernels, TARGET_INFO_CUDA_DEVICE=views))["gpus"]
    assert [(gpu["index"], gpu["name"], gpu["busy_ns"]) for gpu in gpus] == [(0, A100["name"], 4), (1, L4["name"], 8)]


def test_mig_instance_does_not_borrow_the_peak_of_its_board(tmp_path):
    views = [{"pid": 10, "cudaId": 0, "gpuId": 0, "uuid": "1234", "numMultiprocessors": 14}]
    gpu = gpuwhy_json("report", export(tmp_path, kernel=[kernel(1, 9)], TARGET_INFO_CUDA_DEVICE=views))["gpus"][0]
    assert "MIG" in gpu["name"]
    assert gpu["peak_tflops"] is None


def test_processes_that_share_a_gpu_are_counted_together_with_a_warning(tmp_path):
    report = gpuwhy_json("report", export(tmp_path, kernel=[kernel(1, 5), kernel(5, 9), kernel(9, 11, pid=11)]))
    assert timelines_in(report) == [(3, 10, 10)]
    assert warned(report, "2 processes used GPU 0")


def test_pytorch_ranges_give_operators_and_flops_though_correlation_ids_collide(tmp_path):
    label = "aten::mm, seq = 1, op_id = 2, sizes = [[4096, {0}], [{0}, 4096]], input_op_ids = [(0,-1), (0,-1)]"
    path = export(
        tmp_path,
        gpus=[A100, {**A100, "id": 1, "cuDevice": 1, "busLocation": "0000:41:00.0"}],
        kernel=[kernel(MS, 2 * MS, correlationId=5), kernel(MS, 2 * MS, correlationId=5, pid=11, deviceId=1)],
        runtime=[call(200, 5), call(210, 5, pid=11)],
        NVTX_EVENTS=[
            nvtx(100, 300, label.format(1024)),
            nvtx(100, 300, label.format(2048), 11),
            nvtx(50, None, "mark"),
        ],
    )
    gpus = gpuwhy_json("report", path)["gpus"]
    assert [gpu["kernels"][0]["operator"] for gpu in gpus] == ["aten::mm", "aten::mm"]
    assert [gpu["flops"] for gpu in gpus] == [2 * 4096**2 * 1024, 2 * 4096**2 * 2048]


@pytest.mark.parametrize(("label", "steps"), [("forward (blocks.{})", None), ("request {}", 8)])
def test_layers_of_one_pass_are_not_taken_for_steps(tmp_path, label, steps):
    kernels = [kernel(100 * i + 1, 100 * i + 90, gridX=1 + i % 3) for i in range(24)]
    ranges = [nvtx(300 * i + 1, 300 * i + 299, label.format(i)) for i in range(8)]
    assert gpuwhy_json("report", export(tmp_path, kernel=kernels, NVTX_EVENTS=ranges))["gpus"][0]["steps"] == steps


def test_graph_traced_as_a_whole_is_busy_time(tmp_path):
    graphs = [work(MS, 3 * MS, graphId=2, correlationId=1), work(4 * MS, 6 * MS, graphId=2, correlationId=2)]
    path = export(tmp_path, CUPTI_ACTIVITY_KIND_GRAPH_TRACE=graphs, runtime=[call(5, 1, name=2), call(50, 2, name=2)])
    report = gpuwhy_json("report", path)
    assert timelines_in(report) == [(2, 5 * MS, 4 * MS)]
    assert warned(report, "--cuda-graph-trace=node")


def test_rows_with_impossible_times_are_counted(tmp_path):
    kernels = [kernel(1, 9), kernel(0, 0), kernel(9, 1), kernel(None, 5), kernel(5, 2**63 - 1)]
    report = gpuwhy_json("report", export(tmp_path, kernel=kernels))
    assert timelines_in(report) == [(1, 8, 8)]
    assert warned(report, "skipped 4 events")


def test_export_is_read_from_a_pipe_or_any_path_and_nothing_is_left_behind(tmp_path):
    path = export(tmp_path, name="a b?c#%41.sqlite", kernel=[kernel(1, 9)])
    piped = gpuwhy(
        "report", "-", "--json", "--kernels", stdin=gzip.compress(path.read_bytes()), env={"TMPDIR": str(tmp_path)}
    )
    assert GEMM in piped.stdout
    assert SECRET not in piped.stdout + piped.stderr
    assert timelines(path) == [(1, 8, 8)]
    assert list(tmp_path.iterdir()) == [path]


def test_cut_off_export_gives_what_it_holds(tmp_path):
    path = export(tmp_path, kernel=[kernel(10 * i + 1, 10 * i + 6) for i in range(2000)])
    path.write_bytes(path.read_bytes()[: 4096 * 12])
    report = gpuwhy_json("report", path)
    assert 500 < report["gpus"][0]["events"] < 2000
    assert warned(report, "cut off")


def test_database_without_gpu_work_is_refused(tmp_path):
    assert "nsys profile" in gpuwhy("report", export(tmp_path, runtime=[call(1, 1)]), status=2).stderr
    assert "not a GPU profile" in gpuwhy("report", database(tmp_path / "x.db", notes=[{"a": 1}]), status=2).stderr


def test_export_without_kernels_says_so(tmp_path):
    copies = [work(10, 20, copyKind=1)]
    assert warned(gpuwhy_json("report", export(tmp_path, memcpy=copies)), "has no kernels")
    path = export(tmp_path, name="launches.sqlite", memcpy=copies, runtime=[call(30, 1)])
    assert "CUPTI_ACTIVITY_KIND_KERNEL is missing" in gpuwhy("report", path, status=2).stderr


def test_kernels_without_names_are_counted(tmp_path):
    path = database(tmp_path / "profile.sqlite", CUPTI_ACTIVITY_KIND_KERNEL=[kernel(1, 9), kernel(11, 19)])
    assert warned(gpuwhy_json("report", path), "lacks the names of 2 kernels")


def test_view_that_never_ends_is_stopped(tmp_path):
    path = export(tmp_path)
    with sqlite3.connect(path) as connection:
        connection.execute(
            "CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS"
            " WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n WHERE start < 0"
        )
    assert "took far longer" in gpuwhy("report", path, status=2).stderr


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("a.bin", b"NVIDIA Tegra Profiler Report 2024\0", "nsys export --type sqlite --output profile.sqlite a.bin"),
        ("my run.nsys-rep", b"\1\2\3", "nsys export --type sqlite --output profile.sqlite 'my run.nsys-rep'"),
        ("k.ncu-rep", b"NVR\0\1\2", "ncu --import k.ncu-rep --csv --page raw"),
    ],
)
def test_closed_format_gets_its_export_command(tmp_path, name, content, command):
    (tmp_path / name).write_bytes(content)
    assert command in gpuwhy("report", name, status=2, cwd=tmp_path).stderr


TRACE = """\
Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Bytes (MB),SrcMemKd,DstMemKd,Device,Strm,Name
1000000,2000000,,,,,,,10.500,Pageable,Device,NVIDIA L4 (0),7,[CUDA memcpy Host-to-Device]
4000000,1500000,58,1,1,128,1,1,,,,NVIDIA L4 (0),7,"void scale<float, 2>(float *)"
4000000,500000,58,1,1,128,1,1,,,,NVIDIA L4 (1),7,"void scale<float, 2>(float *)"
"""
OLD_TRACE = """\
Start(sec);Duration(nsec);GrdX;Device;Strm;Name
0,001;2000000;;NVIDIA L4 (0);7;[CUDA memcpy HtoD]
0,004;1500000;58;NVIDIA L4 (0);7;scale
0,004;500000;58;NVIDIA L4 (1);7;scale
"""
CALLS = "Time (%),Total Time (ns),Num Calls,Name\n100.0,900,3,cudaLaunchKernel\n"
SUMS = "Time (%),Total Time (us),Instances,Name\n75.0,1.500,3,scale\n25.0,0.500,1,shift\n"
COPIES = "Time (%),Total Time (ns),Count,Operation\n100.0,700,2,[CUDA memcpy Host-to-Device]\n"


@pytest.mark.parametrize(
    "content",
    [
        TRACE.encode(),
        OLD_TRACE.encode(),
        ("Processing [a.sqlite] with [cuda_gpu_trace.py]...\n\n" + TRACE).replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_gpu_trace_csv_gives_a_timeline_per_gpu(content):
    report = gpuwhy_json("report", "-", stdin=content)
    assert timelines_in(report) == [(2, 4_500_000, 3_500_000), (1, 500_000, 500_000)]
    assert report["gpus"][0]["name"] == "NVIDIA L4"
    assert report["gpus"][0]["ledger_ns"]["copies"] == 2 * MS


@pytest.mark.parametrize("content", [SUMS, f"{CALLS}\n{SUMS}\n{COPIES}"])
def test_kernel_summary_gives_kernels_and_no_idle_time(content):
    gpu = gpuwhy_json("report", "-", stdin=content.encode())["gpus"][0]
    assert kernel_sums(gpu) == {"scale": (3, 1500), "shift": (1, 500)}
    assert gpu["busy_ns"] is None
    assert gpu["ledger_ns"] is None


@pytest.mark.parametrize("content", [CALLS, COPIES, " Time (%)  Total Time (ns)  Instances  Name\n 100.0  9  1  k\n"])
def test_report_without_readable_kernels_names_the_export_command(content):
    assert "nsys export --type sqlite" in gpuwhy("report", "-", stdin=content.encode(), status=2).stderr


def test_folder_with_one_run_in_several_formats_reports_it_once(tmp_path):
    export(tmp_path, name="run.sqlite", kernel=[kernel(1, 9)])
    (tmp_path / "run_cuda_gpu_trace.csv").write_text(TRACE)
    (tmp_path / "run_cuda_gpu_kern_sum.csv").write_text(SUMS)
    assert timelines(tmp_path) == [(1, 8, 8)]


def test_row_cut_inside_quotes_costs_only_itself():
    lines = TRACE.splitlines(keepends=True)
    content = "".join([*lines[:2], lines[2][:-12] + "\n", *lines[2:]])
    report = gpuwhy_json("report", "-", stdin=content.encode())
    assert timelines_in(report) == timelines("-", stdin=TRACE.encode())
    assert warned(report, "skipped 1 row that did not fit the table, the first on line 3")


def test_quoted_name_may_hold_a_line_break():
    report = gpuwhy_json("report", "-", stdin=TRACE.replace("float, 2", "float,\n2").encode())
    assert timelines_in(report) == timelines("-", stdin=TRACE.encode())
    assert not warned(report, "skipped")


def test_trace_appended_to_itself_counts_once():
    report = gpuwhy_json("report", "-", stdin=2 * TRACE.encode())
    assert timelines_in(report) == timelines("-", stdin=TRACE.encode())
    assert warned(report, "skipped 3 duplicate GPU events")


def totals(gpu):
    return tuple(map(sum, zip(*kernel_sums(gpu).values())))


def test_public_two_gpu_export_gives_its_published_values():
    gpus = gpuwhy_json("report", shared("samples/nsys/nsys2026_2gpu_nccl_before.scrubbed.sqlite.gz"))["gpus"]
    assert [totals(gpu) for gpu in gpus] == [(1993, 270875926), (2017, 264324724)]
    sends = [row["calls"] for gpu in gpus for row in gpu["kernels"] if row["name"].startswith("ncclDevKernel_SendRecv")]
    assert sum(sends) == 66
    assert sum(gpu["ledger_ns"]["communication"] for gpu in gpus) == pytest.approx(25.4 * MS, rel=0.002)


def test_public_2022_export_gives_its_kernels_and_copies():
    gpu = gpuwhy_json("report", shared("samples/nsys/nsys2022_a100_mpi_saxpy.scrubbed.sqlite.gz"))["gpus"][0]
    assert (gpu["name"], gpu["events"], totals(gpu)) == ("NVIDIA A100-SXM4-40GB", 20, (5, 88573480))


@pytest.mark.parametrize("ending", [".sqlite.gz", "_cuda_gpu_trace.csv"])
def test_public_export_agrees_with_nsys_stats(ending):
    assert timelines(shared(f"samples/nsys/nsys2023_v100_one_kernel{ending}")) == [(1, 13935631, 13935631)]


def test_public_stats_reports():
    folder = shared("samples/nsys")
    resnet = gpuwhy_json("report", folder / "nolic_stats_a4500_torch_cuda_gpu_trace.csv.gz")["gpus"][0]
    assert resnet["events"] == 2685
    assert kernel_sums(resnet)["max_pool_forward_nchw"][0] == resnet["steps"]
    assert totals(gpuwhy_json("report", folder / "stats_tiny_cuda_gpu_kern_sum.csv")["gpus"][0]) == (1, 2272)
    vllm = gpuwhy_json("report", folder / "nolic_stats_vllm_cuda_gpu_kern_sum.csv")["gpus"][0]
    assert kernel_sums(vllm)["fused_moe_kernel"] == (1248, 125160556)
    assert "nolic_stats_cuda_api_sum.csv" in gpuwhy("report", folder / "nolic_stats_cuda_api_sum.csv", status=2).stderr
