"""Collectives by kind and group: their bytes, waiting and bus bandwidth."""

import gzip
import json
import random
from collections import defaultdict

import pytest
from harness import gpuwhy, gpuwhy_json, shared
from job_reports import MB, planned, report_on, rows
from parallel_jobs import GENERIC, simulate, stated
from traces import ids, repeat


def events_in(path):
    return json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]


# Bytes, waiting and bus bandwidth


@pytest.mark.parametrize(
    ("name", "kind", "sent", "received", "bus_bytes"),
    [
        ("allreduce", "all_reduce", 80, 80, 120),
        ("_allgather_base", "all_gather", 20, 80, 60),
        ("reduce_scatter_tensor_coalesced", "reduce_scatter", 80, 20, 60),
        ("all_to_allv", "all_to_all", 80, 80, 60),
        ("broadcast", "broadcast", 80, 80, 80),
        ("ncclAllGather", "all_gather", 20, 0, 60),
        ("all-reduce-start", "all_reduce", 80, 80, 120),
        ("collective-permute", "send_receive", 80, 80, 80),
    ],
)
def test_each_kind_has_its_size_and_bus_factor(name, kind, sent, received, bus_bytes, tmp_path):
    def step(job):
        job.compute(lambda rank: 5000 + 100 * rank)
        job.collective(name, 400, sent * MB, received * MB)

    for gpu in report_on(simulate(4, step), tmp_path)["gpus"]:
        (row,) = gpu["collectives"]
        assert (row["name"], row["group_size"], row["calls"], row["bytes"]) == (kind, 4, 3, 3 * 80 * MB)
        assert (row["wait_ns"], row["transfer_ns"]) == (3 * 100_000 * (3 - gpu["rank"]), 3 * 400_000)
        assert row["exposed_ns"] == row["time_ns"] == gpu["ledger_ns"]["communication"]
        assert row["bus_gbps"] == pytest.approx(bus_bytes / 0.4)
        assert (row["link"], row["link_gbps"]) == ("nvlink", 450)


def test_one_ranks_file_leaves_the_wait_unknown(tmp_path):
    job = simulate(
        4, lambda job: [job.compute(lambda rank: 5000 + 400 * rank), job.collective("allreduce", 400, 80 * MB)]
    )
    (row,) = report_on(job, tmp_path, ranks=[0])["gpus"][0]["collectives"]
    assert (row["wait_ns"], row["transfer_ns"], row["ranks_seen"]) == (None, None, 1)
    assert row["bus_gbps"] == pytest.approx(120 / 1.6)
    assert "≥75.0" in gpuwhy("report", tmp_path).stdout


@pytest.mark.parametrize(("hidden_from", "wait", "transfer"), [(0, 400, 500), (900, 900, 0)])
def test_compute_hides_the_part_of_a_call_that_it_runs_beside(hidden_from, wait, transfer, tmp_path):
    def step(job):
        job.compute(lambda rank: 5000 + 1000 * rank)
        began = job.now[0]
        job.collective("allreduce", 500, MB)
        job.traces[0].kernel("beside", 600, at=began + hidden_from)

    (row,) = report_on(simulate(2, step), tmp_path)["gpus"][0]["collectives"]
    assert (row["time_ns"], row["wait_ns"], row["transfer_ns"]) == (4_500_000, 3000 * wait, 3000 * transfer)


def test_groups_are_matched_apart_and_those_across_nodes_use_the_network(tmp_path):
    def step(job):
        job.compute(5000)
        for first in (0, 8):
            job.collective("allreduce", 300 + 10 * first, 64 * MB, ranks=range(first, first + 8), purpose="mesh_tp")
        for first in range(8):
            job.collective("allreduce", 2000, 64 * MB, ranks=[first, first + 8], purpose="mesh_dp")

    gpus = report_on(simulate(16, step), tmp_path)["gpus"]
    found = [[(row["group_size"], row["wait_ns"], row["link"]) for row in gpus[rank]["collectives"]] for rank in (0, 9)]
    assert found == [[(2, 240_000, "network"), (8, 0, "nvlink")], [(2, 0, "network"), (8, 0, "nvlink")]]


@pytest.mark.parametrize("seed", range(6))
def test_neither_other_clocks_nor_lost_calls_change_a_wait(seed, tmp_path):
    chance = random.Random(seed)

    def step(job):
        for _ in range(6):
            job.compute(lambda _: chance.randrange(2000, 4000))
            job.collective("allreduce", chance.randrange(200, 600), MB)

    job = simulate(3, step)
    calls = [[event for event in trace.events if event["name"] == GENERIC] for trace in job.traces]
    lost = chance.choice([0, 7, 17])
    job.traces[1].events.remove(calls[1][lost])
    calls[1][lost] = None
    shortest = [min(call["dur"] for call in same if call) for same in zip(*calls)]
    report = report_on(job, tmp_path, clocks=lambda rank: seed % 2 * rank * 7_777_777)
    for gpu, own in zip(report["gpus"], calls):
        expected = sum(call["dur"] - least for call, least in zip(own, shortest) if call)
        assert gpu["collectives"][0]["wait_ns"] == pytest.approx(1000 * expected, abs=20)


def test_ranks_that_began_to_record_at_different_calls_are_lined_up_by_their_clock(tmp_path):
    chance = random.Random(1)
    job = simulate(2, lambda job: [job.compute(3000), job.collective("allreduce", chance.randrange(200, 900), MB)], 8)
    for trace, lost in zip(job.traces, (0, -1)):
        trace.events.remove([event for event in trace.events if event["name"] == GENERIC][lost])
    assert [gpu["collectives"][0]["wait_ns"] for gpu in report_on(job, tmp_path)["gpus"]] == [0, 0]


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        ("ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "reduce_scatter"),
        ("void vllm::cross_device_reduce_1stage<__half, 4>(vllm::RankData*)", "all_reduce"),
        ("void deep_ep::intranode::dispatch<8, 768>(int4*, int* send_head)", "all_to_all"),
        (GENERIC, "other"),
    ],
)
def test_a_kernels_name_tells_the_kind_where_nothing_else_does(kernel, kind, tmp_path):
    (row,) = repeat(lambda trace: trace.matmul().kernel(kernel, 300)).report(tmp_path)["gpus"][0]["collectives"]
    assert (row["name"], row["calls"], row["group_size"], row["bytes"], row["bus_gbps"]) == (kind, 3, None, None, None)


def test_sizes_beyond_reason_are_unknown(tmp_path):
    absurd = {**stated("allgather", 2**62, 2**63 - 1, [0, 1]), "Group size": -4, "dtype": "Double"}
    report = repeat(lambda trace: trace.matmul().kernel(GENERIC, 300, **absurd)).report(tmp_path)
    (row,) = report["gpus"][0]["collectives"]
    assert (row["group_size"], row["bytes"], row["bus_gbps"]) == (None, None, None)


def test_collectives_that_only_overlap_each_other_are_not_hidden(tmp_path):
    def step(job):
        job.compute(5000)
        start = list(job.now)
        job.collective("allgather", 2000, MB, 2 * MB)
        job.now = start
        job.collective("reduce_scatter", 2000, 2 * MB, MB)

    report = report_on(simulate(2, step), tmp_path)
    assert [row["hidden_ns"] for row in report["gpus"][0]["collectives"]] == [0, 0]
    assert planned(report, "overlap_collectives")["saving_high"] <= 2 / 7 + 0.001


# Counts by hand on public traces


def assert_counts(report, calls, factors):
    """`calls` has, for each rank and kind, the bytes and the microseconds of each call."""
    for gpu in report["gpus"]:
        assert set(rows(gpu)) == set(factors)
        for kind, row in rows(gpu).items():
            sizes, lengths = zip(*calls[gpu["rank"]][kind])
            shortest = [min(length for _, length in same) for same in zip(*(each[kind] for each in calls.values()))]
            assert (row["calls"], row["bytes"]) == (len(sizes), sum(sizes))
            assert row["time_ns"] == pytest.approx(1000 * sum(lengths), abs=50)
            assert row["bus_gbps"] == pytest.approx(sum(sizes) * factors[kind] / sum(shortest) / 1000, rel=1e-3)
            assert row["wait_ns"] <= 1000 * (sum(lengths) - sum(shortest)) + 50


def kernels_with_ranges(events):
    """Each NCCL kernel in order, with the nccl: range around its launch."""
    launches = {event["args"]["correlation"]: event for event in events if event.get("cat") == "cuda_runtime"}
    ranges = [event for event in events if event.get("cat") == "user_annotation" and event["name"].startswith("nccl:")]
    kernels = [event for event in events if event.get("cat") == "kernel" and "nccl" in event["name"]]
    for kernel in sorted(kernels, key=lambda event: event["ts"]):
        call = launches[kernel["args"]["correlation"]]
        yield kernel, next(r for r in ranges if r["tid"] == call["tid"] and 0 <= call["ts"] - r["ts"] <= r["dur"])


def bytes_of(host_range):
    widths = {"float": 4, "int": 4, "long": 8, "long int": 8, "c10::Half": 2, "signed char": 1, "unsigned char": 1}
    ((elements,),), (dtype,) = host_range["args"]["Input Dims"], host_range["args"]["Input type"]
    return elements * widths[dtype]


def test_bus_bandwidth_of_four_merged_ranks_matches_a_count_by_hand():
    path = shared("samples/kineto/amd_4rank_merged_rccl_only.json.gz")
    calls = defaultdict(lambda: defaultdict(list))
    for event in sorted((e for e in events_in(path) if e.get("cat") == "kernel"), key=lambda event: event["ts"]):
        args = event["args"]
        size = args["In msg nelems"] * {"Float": 4, "Long": 8}[args["dtype"]]
        calls[args["rank"]][args["Collective name"].replace("all", "all_")].append((size, event["dur"]))
    assert_counts(gpuwhy_json("report", path), calls, {"all_reduce": 2 * 3 / 4, "broadcast": 1})


def test_bus_bandwidth_of_eight_ranks_with_only_shapes_matches_a_count_by_hand():
    folder = shared("samples/kineto/param_dlrm_8rank")
    calls = defaultdict(lambda: defaultdict(list))
    for rank in range(8):
        for kernel, host_range in kernels_with_ranges(events_in(folder / f"worker{rank}.json.gz")):
            calls[rank][host_range["name"].removeprefix("nccl:")].append((bytes_of(host_range), kernel["dur"]))
    report = gpuwhy_json("report", folder)
    assert_counts(report, calls, {"all_reduce": 2 * 7 / 8, "all_to_all": 7 / 8})
    assert all(row["group_size_assumed"] for row in report["gpus"][0]["collectives"])


def test_bus_bandwidth_of_two_ranks_that_lost_kernels_matches_a_count_by_hand():
    folder = shared("samples/kineto/hta_2rank")
    own, other = (list(kernels_with_ranges(events_in(folder / f"rank-{rank}.json.gz"))) for rank in (0, 1))
    sizes, lengths = defaultdict(int), defaultdict(int)
    for kernel, host_range in own:
        for twin, _ in other:
            if abs(kernel["ts"] + kernel["dur"] - twin["ts"] - twin["dur"]) < 1000:
                sizes[host_range["name"]] += bytes_of(host_range)
                lengths[host_range["name"]] += min(kernel["dur"], twin["dur"])
    found = rows(gpuwhy_json("report", folder)["gpus"][0])
    for kind, name, factor in [
        ("all_reduce", "nccl:all_reduce", 2 * 127 / 128),
        ("all_to_all", "nccl:all_to_all", 127 / 128),
        ("all_gather", "nccl:_all_gather_base", 63),  # its shapes show 64 ranks, and the range has one's share
    ]:
        assert found[kind]["bus_gbps"] == pytest.approx(sizes[name] * factor / lengths[name] / 1000, rel=1e-3)


def test_an_nsight_export_shows_all_to_alls_and_who_waits_in_them():
    report = gpuwhy_json("report", shared("samples/nsys/nsys2026_2gpu_nccl_before.scrubbed.sqlite.gz"))
    first, second = (rows(gpu)["all_to_all"] for gpu in report["gpus"])
    assert first["transfer_ns"] == pytest.approx(second["transfer_ns"], rel=0.03)
    assert first["wait_ns"] > 3 * second["wait_ns"] > 0 and first["bus_gbps"] is None
    assert "DDP" not in json.dumps(report["plan"]) and "pipeline_bubble" not in ids(report)
