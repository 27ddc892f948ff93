"""Why ranks wait for each other, and the advice that follows."""

import re

import pytest
from harness import gpuwhy_json
from job_reports import MB, finding, planned, report_on, step_ns
from parallel_jobs import GENERIC, pipeline, simulate, stated
from traces import ids
from xplanes import Op, gemm, kernels, profile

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
