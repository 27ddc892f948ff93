"""The bubble and the uneven stages of a pipeline."""

import random
import subprocess
import sys

import pytest
from harness import gpuwhy_json, shared
from job_reports import finding, planned, report_on, step_ns
from parallel_jobs import SEND_RECV, batched_pipeline, pipeline, simulate
from traces import ids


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


def test_a_bubble_is_whole_without_the_files_of_some_stages(tmp_path):
    report = report_on(pipeline(8, 16, told="all"), tmp_path, ranks=[0, 1, 7])
    assert finding(report, "pipeline_bubble")["saving"] == pytest.approx(7 / 23, abs=0.03)
    assert [entry["action"] for entry in report["plan"]].count("more_microbatches") == 1
