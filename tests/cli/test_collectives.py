"""Collectives by kind and group, and what several ranks' files show together."""

import gzip
import json
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict

import pytest
from harness import DATA, gpuwhy, gpuwhy_json, page_data, shared
from parallel_jobs import GENERIC, SEND_RECV, batched_pipeline, pipeline, simulate, stated
from traces import H100, ids, repeat
from xplanes import Op, gemm, kernels, profile

pytest_plugins = ["browser"]

MB = 1_000_000
CYCLES = DATA / "faults/folder_two_cycles_per_rank"


def report_on(job, folder, **options):
    return gpuwhy_json("report", job.save(folder, **options))


def rows(gpu):
    return {row["name"]: row for row in gpu["collectives"]}


def finding(report, cause):
    return report["findings"][ids(report).index(cause)]


def planned(report, action):
    return next(entry for entry in report["plan"] if entry["action"] == action)


def step_ns(report):
    return report["gpus"][0]["window_ns"] / report["gpus"][0]["steps"]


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


# Pipelines


def test_the_shared_pipeline_has_its_bubble(tmp_path):
    subprocess.run([sys.executable, shared("faults/make_pipeline.py"), tmp_path], check=True)
    report = gpuwhy_json("report", tmp_path)
    assert ids(report) == ["pipeline_bubble"]
    assert report["findings"][0]["saving"] == pytest.approx(3 / 7, abs=0.01)
    assert "bubble of 43%" in report["findings"][0]["summary"]
    assert report["findings"][0]["fix"].startswith("Use more microbatches")
    assert (report["plan"][0]["action"], report["plan"][0]["parameters"]) == (
        "more_microbatches",
        {"from": 4, "to": 16},
    )


@pytest.mark.parametrize("told", ["name", "ranges", "all"])
@pytest.mark.parametrize("schedule", ["gpipe", "1f1b"])
@pytest.mark.parametrize(
    ("stages", "microbatches", "replicas"), [(2, 1, 1), (2, 6, 1), (3, 5, 2), (4, 24, 1), (8, 8, 1)]
)
def test_a_bubble_is_measured_and_its_fix_saves_what_the_plan_says(
    stages, microbatches, replicas, schedule, told, tmp_path
):
    report = report_on(pipeline(stages, microbatches, schedule, replicas=replicas, told=told), tmp_path)
    assert ids(report) == ["pipeline_bubble"] and report["straggler"] is None
    assert report["findings"][0]["saving"] == pytest.approx((stages - 1) / (microbatches + stages - 1), abs=0.015)
    assert f"{stages} stages and {microbatches} microbatch" in report["findings"][0]["summary"]
    first = report["plan"][0]
    times = first["parameters"]["to"] // microbatches
    fixed = pipeline(stages, microbatches * times, schedule, [1 / times] * stages, wire=lambda _: 50 / times)
    assert first["saving"] == pytest.approx(1 - (fixed.now[0] - 1000) / 3 * 1000 / step_ns(report), abs=0.015)


@pytest.mark.parametrize("schedule", ["gpipe", "1f1b"])
@pytest.mark.parametrize("weights", [(1, 1, 1, 2), (1, 1.6, 1, 1), (0.2, 1, 1, 1)])
def test_uneven_stages_are_named_with_what_even_ones_would_save(weights, schedule, tmp_path):
    report = report_on(pipeline(4, 16, schedule, weights), tmp_path)
    even = pipeline(4, 16, schedule, [sum(weights) / 4] * 4)
    assert set(ids(report)) == {"uneven_stages", "pipeline_bubble"}
    assert weights[report["straggler"]] == max(weights)
    assert finding(report, "uneven_stages")["where"] == f"rank {report['straggler']}"
    saving = 1 - (even.now[0] - 1000) / 3 * 1000 / step_ns(report)
    assert planned(report, "balance_stages")["saving"] == pytest.approx(saving, abs=0.02)


@pytest.mark.parametrize(("stages", "microbatches"), [(2, 4), (4, 8), (6, 12)])
def test_a_bubble_is_found_where_stages_send_and_receive_in_one_kernel(stages, microbatches, tmp_path):
    report = report_on(batched_pipeline(stages, microbatches), tmp_path)
    assert ids(report) == ["pipeline_bubble"]
    assert report["findings"][0]["saving"] == pytest.approx((stages - 1) / (microbatches + stages - 1), abs=0.03)
    assert report["plan"][0]["parameters"].get("from") in (microbatches, None)


def test_one_stages_file_is_told_of_microbatches_but_measures_no_bubble(tmp_path):
    report = report_on(pipeline(4, 4), tmp_path, ranks=[1])
    assert ids(report) == ["exposed_communication"]
    assert report["findings"][0]["actions"][0]["action"] == "more_microbatches"
    assert all(row["wait_ns"] is None for row in report["gpus"][0]["collectives"])


@pytest.mark.parametrize(("slow_rank", "slowest"), [(None, 2600), (2, 2600), (None, 9000)])
def test_ranks_that_pass_data_round_a_ring_are_no_pipeline(slow_rank, slowest, tmp_path):
    chance = random.Random(2)

    def step(job):
        for _ in range(32):
            job.compute(lambda rank: chance.randrange(2000, slowest) + 3000 * (rank == slow_rank))
            end = max(job.now) + chance.choice([100, 3000])
            for rank in job.ranks:
                job.run(rank, SEND_RECV, end, "nccl:coalesced", 20)

    report = report_on(simulate(4, step), tmp_path)
    assert "pipeline_bubble" not in ids(report) and "uneven_stages" not in ids(report)
    assert slow_rank is None or report["straggler"] == slow_rank


# Experts, stragglers and links


def experts(load, dense=lambda rank: 1, sized=True):
    """`load` has each rank's tokens in each of four layers, as a multiple of the mean."""

    def step(job):
        for layer in range(4):

            def tokens(rank, layer=layer):
                return int(4 * MB * load(rank, layer)) if sized else 0

            job.compute(lambda rank: 2000 * dense(rank))
            job.collective("all_to_allv", 100, 4 * MB * sized, tokens)
            job.compute(lambda rank, layer=layer: 3000 * load(rank, layer) * dense(rank))
            job.collective("all_to_allv", 100, tokens, 4 * MB * sized)

    return simulate(4, step)


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("hot", [lambda layer: 2, lambda layer: layer], ids=["one rank", "in turn"])
def test_uneven_experts_are_named_with_what_an_even_load_would_save(hot, sized, tmp_path):
    report = report_on(experts(lambda rank, layer: 1.9 if rank == hot(layer) else 0.7, sized=sized), tmp_path)
    assert ids(report) == ["uneven_experts"]
    assert report["plan"][0]["action"] == "balance_experts"
    assert report["plan"][0]["saving"] == pytest.approx(1 - 5200 / 7900, abs=0.01)


def test_a_slow_gpu_among_even_experts_is_a_straggler(tmp_path):
    report = report_on(experts(lambda *_: 1, dense=lambda rank: 1.5 if rank == 1 else 1), tmp_path)
    assert ids(report) == ["straggler"] and report["straggler"] == 1


def test_longer_sequences_on_one_rank_are_no_uneven_experts(tmp_path):
    def tokens(rank):
        return 8 * MB if rank == 3 else 4 * MB

    def step(job):
        for _ in range(4):
            job.compute(lambda rank: tokens(rank) / 2000, "flash_fwd_kernel")
            job.collective("all_to_allv", 100, tokens, 5 * MB)
            job.compute(3000)
            job.collective("all_to_allv", 100, 5 * MB, tokens)

    report = report_on(simulate(4, step), tmp_path)
    assert ids(report) == ["straggler"] and report["straggler"] == 3


def test_ranks_may_take_turns_at_being_slow(tmp_path):
    def step(job):
        job.compute(lambda rank: 8000 if rank == job.steps else 4000)
        job.collective("allreduce", 100, MB)

    report = report_on(simulate(4, step, steps=4), tmp_path)
    assert ids(report) == ["straggler"] and report["straggler"] is None
    assert report["findings"][0]["saving"] == pytest.approx(3000 / 8100, abs=0.01)


@pytest.mark.parametrize(
    ("size", "megabytes", "transfer", "words"),
    [
        (8, 200, 17_500, "at 20.0 GB/s, where NVLink peaks at 450 GB/s"),
        (8, 200, 1000, None),
        (8, 1, 3000, None),  # bound by latency
        (16, 200, 9375, None),  # 40 GB/s is fair for a network
        (16, 200, 125_000, "at 3.00 GB/s, where even one network card"),
    ],
)
def test_a_link_is_slow_only_for_large_messages_far_below_its_peak(size, megabytes, transfer, words, tmp_path):
    job = simulate(size, lambda job: [job.compute(10_000), job.collective("allreduce", transfer, megabytes * MB)])
    report = report_on(job, tmp_path / "all")
    assert ("slow_link" in ids(report)) == bool(words)
    if words:
        assert words in finding(report, "slow_link")["summary"]
        assert report["plan"][0]["action"] == "check_links"
        assert "slow_link" not in ids(report_on(job, tmp_path / "some", ranks=[0, 1]))


@pytest.mark.parametrize("slow_pair", range(4))
def test_a_group_that_is_slower_than_its_like_is_named(slow_pair, tmp_path):
    def step(job):
        job.compute(5000)
        for pair in range(4):
            job.collective("allreduce", 3000 if pair == slow_pair else 1000, 360 * MB, ranks=[2 * pair, 2 * pair + 1])
        job.collective("allreduce", 20, 4)

    found = finding(report_on(simulate(8, step), tmp_path), "slow_link")
    assert found["where"] == f"ranks [{2 * slow_pair}, {2 * slow_pair + 1}]"
    assert "at 120 GB/s, where other ranks reach 360 GB/s" in found["summary"]
    assert found["saving"] == pytest.approx(2000 / 8020, abs=0.01)


def test_a_slow_link_between_two_stages_is_named(tmp_path):
    report = report_on(pipeline(4, 16, told="all", wire=lambda link: 4000 if link == 1 else 50), tmp_path)
    assert re.fullmatch("rank (1 and its peer 2|2 and its peer 1)", finding(report, "slow_link")["where"])
    assert "uneven_stages" not in ids(report)


@pytest.mark.parametrize(
    ("name", "size", "link", "gbps"),
    [
        ("NVIDIA A100-SXM4-80GB", 8, "nvlink", 300),
        ("NVIDIA L40S", 4, "pcie", 31),
        ("AMD Instinct MI300X", 2, "xgmi", 64),
        ("AMD Instinct MI300X", 8, "xgmi", 448),
        ("Unheard-of GPU", 2, None, None),
    ],
)
def test_a_links_peak_follows_the_model(name, size, link, gbps, tmp_path):
    job = simulate(
        size, lambda job: [job.compute(900), job.collective("allreduce", 90, MB)], device={"id": 0, "name": name}
    )
    (row,) = report_on(job, tmp_path)["gpus"][0]["collectives"]
    assert (row["link"], row["link_gbps"]) == (link, gbps)


# Advice


@pytest.mark.parametrize(
    ("name", "purpose", "kernel", "op", "parallelism", "words"),
    [
        ("allreduce", "default_pg", None, "DistributedDataParallel.forward", "data", "bucket_cap_mb"),
        ("_allgather_base", "default_pg", None, "FSDP::pre_forward", "sharded", "reshard_after_forward"),
        ("allreduce", "TENSOR_MODEL_PARALLEL_GROUP", None, "aten::mm", "tensor", "tensor parallelism"),
        ("_reduce_scatter_base", "mesh_tp", None, "FSDP::pre_forward", "tensor", "tensor parallelism"),
        ("all_to_all", "default_pg", None, "DistributedDataParallel.forward", "expert", "all-to-all"),
        ("allreduce", "undefined", "void vllm::paged_attention_v1_kernel<float>()", "x", "tensor", "replicas"),
    ],
)
def test_advice_fits_the_parallelism(name, purpose, kernel, op, parallelism, words, tmp_path):
    def step(job):
        job.compute(4000)
        job.compute(50, kernel or "other", op)
        job.collective(name, 3000, MB, purpose=purpose)

    advice = finding(report_on(simulate(2, step), tmp_path), "exposed_communication")["actions"][0]
    assert advice["parameters"] == {"parallelism": parallelism}
    assert words in advice["fix"] and ("DDP" in advice["fix"]) == (parallelism == "data")


def test_all_reduces_in_every_layer_of_inference_are_tensor_parallelism(tmp_path):
    job = simulate(2, lambda job: [[job.compute(200), job.collective("allreduce", 100, MB)] for _ in range(32)])
    assert "tensor parallelism" in finding(report_on(job, tmp_path), "exposed_communication")["fix"]


def test_a_jax_program_is_advised_in_xlas_terms():
    ops = [gemm("mm", 512, 256, 128), Op("sum", "all-reduce-start", "f32 1000", "f32 1000")]
    events = kernels(*[("nvjet_tst", "mm"), ("ncclDevKernel_Generic", "sum")] * 4)
    report = gpuwhy_json("report", "-", stdin=profile(ops, events, events))
    fix = finding(report, "exposed_communication")["fix"]
    assert "XLA_FLAGS" in fix and "DDP" not in fix
    assert [(row["name"], row["wait_ns"]) for row in report["gpus"][1]["collectives"]] == [("all_reduce", 0)]


# Cycles


def test_a_folder_with_two_cycles_for_each_rank_is_one_job():
    report = gpuwhy_json("report", CYCLES)
    assert [(gpu["rank"], gpu["steps"]) for gpu in report["gpus"]] == [(rank, 8) for rank in range(4)]
    assert report["gpus"][report["straggler"]]["rank"] == 2 and report["warnings"] == []
    alone = gpuwhy_json("report", *CYCLES.glob("*.1770000060000.*"))
    for whole, half in zip(report["gpus"], alone["gpus"]):
        assert whole["ledger_ns"] == pytest.approx({line: 2 * ns for line, ns in half["ledger_ns"].items()}, abs=2)
        assert whole["flops"] == pytest.approx(2 * half["flops"])
        assert len(whole["kernels"]) == len(half["kernels"])


def test_traces_of_one_rank_from_two_processes_are_separate_runs(tmp_path):
    first, second = sorted(CYCLES.glob("node_400.*"))
    shutil.copy(first, tmp_path)
    (tmp_path / "again.json").write_text(
        gzip.decompress(second.read_bytes()).decode().replace('"pid": 400', '"pid": 900')
    )
    report = gpuwhy_json("report", tmp_path)
    assert len(report["gpus"]) == 2 and "unlike_runs" in report["warning_ids"]


@pytest.mark.parametrize(("names", "gpus"), [("w_7.{}.pt.trace.json", 1), ("version{}.json", 2)])
def test_without_ranks_only_a_workers_name_makes_files_cycles_and_their_lines_survive(names, gpus, tmp_path):
    for cycle in (1, 2):
        trace = repeat(lambda trace: trace.matmul(m=1024 * (3 - cycle)), device=H100)  # noqa: B023
        trace.add("python_function", f"train.py({cycle}): step", 999, trace.host)
        for event in trace.events:
            event["ts"] += cycle * 1_000_000
        trace.save(tmp_path / names.format(cycle))
    report = gpuwhy_json("report", tmp_path)
    assert len(report["gpus"]) == gpus
    flops = {site["line"]: site["flops"] for gpu in report["gpus"] for site in gpu["sites"] if site["flops"]}
    assert flops == pytest.approx({line: 3 * 2 * 1024 * (3 - line) * 8192**2 for line in (1, 2)})


# The page


def test_the_heat_map_shows_one_slow_rank_in_one_step_among_1024(visit, tmp_path):
    def step(job):
        job.compute(lambda rank: 9000 if (rank, job.steps) == (777, 2) else 5000)
        job.collective("allreduce", 300, MB)

    job = simulate(1024, step, steps=4)
    for event in (event for trace in job.traces for event in trace.events if event["name"] == GENERIC):
        event["args"]["Process Group Ranks"] = "[0, 1, ..., 1023]"
    gpuwhy("report", job.save(tmp_path / "job"), "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 5 * MB
    page = visit(tmp_path / "page.html")
    darkest = page.locator("#heat canvas").evaluate("""(canvas) => {
      const { width, height } = canvas, rows = height - 8;
      const opacity = canvas.getContext('2d').getImageData(0, 0, width, rows).data.filter((_, i) => i % 4 === 3);
      const at = opacity.indexOf(255);
      return [at % width / width * 1024, Math.floor(at / width) / rows * 4];
    }""")
    assert darkest == [pytest.approx(777, abs=4), 2]
    page.locator("#heat button").first.click()
    assert page.locator("#hero p").first.inner_text().startswith("rank 777 ")
    assert "all_reduce" in page.locator("#collectives").inner_text()


def test_the_heat_map_folds_many_steps_and_needs_several_ranks(tmp_path):
    job = simulate(2, lambda job: [job.compute(900), job.collective("allreduce", 100, MB)], steps=250)
    gpuwhy("report", job.save(tmp_path / "job"), "--html", tmp_path / "page.html")
    heat = page_data(tmp_path / "page.html")["heat"]
    assert (heat["steps"], heat["fold"], len(heat["cells"])) == (250, 3, 2 * 84 * 3)
    assert [units * heat["unit_ns"] for units in heat["cells"][3:6]] == pytest.approx([1e6, 9e5, 1e5], rel=0.01)
    gpuwhy("report", tmp_path / "job/rank0.json", "--html", tmp_path / "page.html")
    assert "heat" not in page_data(tmp_path / "page.html")


def buckets_beside_backward(slow_rank):
    """Each layer's all-reduce runs beside the next layers, and only the end of the step waits for them."""

    def step(job):
        sent_until = 0
        for _ in range(6):
            job.compute(lambda rank: 13000 if rank == slow_rank else 10000)
            free, end = list(job.now), max(*job.now, sent_until) + 9000
            for rank in job.ranks:
                job.now[rank] = max(free[rank], sent_until)
                job.run(rank, GENERIC, end, "record_param_comms", 20, **stated("allreduce", MB, MB, list(job.ranks)))
            job.now, sent_until = free, end
        job.now = [sent_until] * len(job.now)

    return simulate(4, step)


def test_a_straggler_is_found_where_compute_hides_the_waiting(tmp_path):
    report, sound = (report_on(buckets_beside_backward(rank), tmp_path / str(rank)) for rank in (2, None))
    assert (report["straggler"], report["plan"][0]["action"]) == (2, "balance_ranks")
    assert planned(report, "balance_ranks")["saving"] == pytest.approx(1 - step_ns(sound) / step_ns(report), abs=0.04)
    assert planned(report, "overlap_collectives")["saving_high"] * step_ns(report) <= 1.35 * 9e6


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


def test_a_bubble_is_whole_without_the_files_of_some_stages(tmp_path):
    report = report_on(pipeline(8, 16, told="all"), tmp_path, ranks=[0, 1, 7])
    assert finding(report, "pipeline_bubble")["saving"] == pytest.approx(7 / 23, abs=0.03)
    assert [entry["action"] for entry in report["plan"]].count("more_microbatches") == 1
