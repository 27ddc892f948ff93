"""One judgement of a reading, whichever command is asked."""

import json

import pytest
from harness import DATA, gpuwhy, gpuwhy_json
from load_grid import GRID, served, write_log
from logs import column, findings, report, telemetry

# The states of `report` that go with each verdict of `top`, as in docs/load.md.
STATES = {
    "idle": {"idle"},
    "falsely_busy": {"unsaturated"},
    "starved": {"underused"},
    "memory_bound": {"healthy"},
    "no_tensor_cores": {"healthy", "busy"},
    "inefficient": {"inefficient", "unsaturated"},
    "healthy": {"healthy"},
    "unknown": {"busy"},
}
FULL = {"util": 1, "sm": 0.95}
NO_PIPES = {"fp64": 0, "fp32": 0, "fp16": 0}


def judged(folder, readings):
    """What `report` and `top` make of each reading in one file."""
    log = write_log(folder, readings)
    shown = gpuwhy_json("top", "--once", "--replay", log)["gpus"]
    return list(zip(telemetry(gpuwhy_json("report", log)), shown, strict=True))


@pytest.mark.parametrize("power", [{}, {"watts": 300}, {"watts": 650}])
@pytest.mark.parametrize(
    ("reading", "verdict", "state"),
    [
        ({"util": 1, "sm": 0.28}, "falsely_busy", "unsaturated"),
        ({"util": 0.75, "sm": 0.1}, "falsely_busy", "unsaturated"),
        (FULL | {"tensor": 0.1, "dram": 0.3}, "inefficient", "inefficient"),
        (FULL | {"tensor": 0.1, "dram": 0.3} | NO_PIPES, "inefficient", "inefficient"),
        ({"util": 0, "decoder": 0.9}, "healthy", "healthy"),
        ({"util": 0, "decoder": 0.4}, "starved", "underused"),
        ({"util": 1, "sm": 0.6}, "inefficient", "unsaturated"),
        (FULL | {"tensor": 0.9, "reasons": 0x20}, "throttled", "throttled"),
    ],
)
def test_counters_decide_whatever_the_power(tmp_path, reading, power, verdict, state):
    [(reported, shown)] = judged(tmp_path, [reading | power])
    assert (shown["verdict"], reported["verdict"], reported["state"]) == (verdict, verdict, state)
    assert ("false_busy" in findings(gpuwhy_json("report", tmp_path / "readings.prom"))) == (verdict == "falsely_busy")


def test_report_top_and_serve_agree_on_a_grid_of_readings(tmp_path):
    both = judged(tmp_path, GRID)
    assert {shown["verdict"] for _, shown in both} == STATES.keys()
    for reading, (reported, shown), (verdict, usage) in zip(GRID, both, served(tmp_path, GRID), strict=True):
        assert reported["verdict"] == shown["verdict"] == verdict, reading
        assert reported["state"] in STATES[verdict], reading
        assert (reported["false_busy_share"] == 1) == (usage == "falsely_busy") == (verdict == "falsely_busy"), reading
        assert (reported["idle_share"] == 1) == (usage == "idle") == (verdict == "idle"), reading


@pytest.mark.parametrize(
    ("reading", "verdict", "state"),
    [
        (FULL | {"tensor": 0, "dram": 0.03} | NO_PIPES | {"fp32": 0.77}, "no_tensor_cores", "healthy"),
        (FULL | {"tensor": 0, "dram": 0.03} | NO_PIPES | {"fp64": 0.9}, "no_tensor_cores", "healthy"),
        (FULL | {"tensor": 0.05, "dram": 0.03} | NO_PIPES | {"fp32": 0.77}, "healthy", "healthy"),
        (FULL | {"tensor": 0, "dram": 0.03, "fp32": 0}, "no_tensor_cores", "busy"),  # it may be FP64 math
        (FULL | {"tensor": 0, "dram": 0.88}, "memory_bound", "healthy"),
        (FULL | {"tensor": 0.1}, "healthy", "healthy"),  # it may be at the memory's roof
        (FULL | {"watts": 300}, "healthy", "healthy"),
        ({"util": 1, "tensor": 0, "dram": 0.03}, "no_tensor_cores", "busy"),
        ({"util": 1, "watts": 500}, "unknown", "busy"),  # as streaming draws
        ({"util": 1, "degrees": 35}, "unknown", "busy"),
    ],
)
def test_a_sound_load_is_not_accused_for_a_counter_that_is_low_or_missing(tmp_path, reading, verdict, state):
    [(reported, shown)] = judged(tmp_path, [reading])
    assert (shown["verdict"], reported["state"]) == (verdict, state)


def test_sm_activity_alone_does_not_say_that_a_gpu_waits(tmp_path):
    [(reported, shown)] = judged(tmp_path, [{"sm": 0.5}])
    assert (shown["verdict"], reported["state"], reported["idle_share"]) == ("unknown", "unknown", None)


def test_the_known_workloads_of_an_h200_get_their_states():
    header, *rows = (DATA / "h200_known/nvml_gpm.csv").read_text().splitlines(keepends=True)
    states = {}
    for phase in map(json.loads, (DATA / "h200_known/phases.jsonl").read_text().splitlines()):
        if inside := [row for row in rows if phase["from_ns"] + 3e8 < int(row.split(",")[0]) < phase["to_ns"]]:
            [states[phase["phase"]]] = column(report(header + "".join(inside), "--gpu", "h200"), "state")
    accused = {phase: state for phase, state in states.items() if state != "healthy"}
    assert accused == {"one_thread_spin": "unsaturated", "softmax_4_rows": "unsaturated", "bf16_4095": "inefficient"}
    assert len(states) == 10


def test_the_headline_says_that_full_sms_do_little(tmp_path):
    log = write_log(tmp_path, [FULL | {"tensor": 0.1, "dram": 0.3}])
    headline = gpuwhy("report", log).stdout.split("\n\n")[0].replace("\n", " ")
    assert "but inefficient: tensor cores are at 10% and DRAM at 30%" in headline
