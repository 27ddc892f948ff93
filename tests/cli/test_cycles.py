"""Several of a profiler's cycles as one job."""

import gzip
import shutil

import pytest
from harness import DATA, gpuwhy_json
from traces import H100, repeat

CYCLES = DATA / "faults/folder_two_cycles_per_rank"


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
