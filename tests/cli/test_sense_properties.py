"""Seeded properties: an extreme in any field is survived, and one wild value moves no total by more than its share.

GPUWHY_ALL_EXTREMES=1 tries every extreme in every field, where a usual run draws one for each.
"""

import copy
import math
import os
import random
import re

import pytest
from counter_files import H100, mi300x_activity, ncu_raw, rocprof_agents, rocprof_counters
from extremes import sound_report
from harness import DATA, gpuwhy
from pytest import approx
from recording_file import FIELDS, record, write
from traces import GEMM, POINTWISE, repeat, tensor

T0, MS, CALLS = 1_800_000_000 * 10**9, 10**6, 12
REALS = [-1e30, -1.0, 0.0, 1e-30, 1e30, math.inf, -math.inf, math.nan]
EXTREMES = {
    "uint": [0, 2**24, 2**31, 2**32 - 1, 2**63, 2**64 - 1],
    "int": [-(2**63), -(2**31), -1, 0, 2**24 - 1, 2**31 - 1, 2**63 - 1],
    "time": [-(2**61), 0, T0 - 3600 * 10**9, T0 + 3600 * 10**9, 2**61 - 1, 2**62],
    "f": REALS,
    "d": [*REALS, 1e308, -1e308],
    "text": ["", "\0\x1b[2J" + "<(" * 2000],
}


def some(rng, values):
    return values if os.environ.get("GPUWHY_ALL_EXTREMES") else [rng.choice(values)]


def whole_recording():
    """Every field of every record, for a GPU that runs a matmul and a copy in each of twelve steps."""
    names = ["", GEMM, "Memcpy HtoD", "cudaLaunchKernel", "gpuwhy.step tokens=8", "aten::mm", "train.py"]
    shape = {f"{what}_{axis}": 8 for what in ("grid", "block") for axis in "xyz"}
    starts = [T0 + i * MS for i in range(2 * CALLS)]
    work = [
        record("Work", start=at, duration=MS * 9 // 10, kind=i % 2, name=1 + i % 2, correlation=i, bytes=10**6, **shape)
        for i, at in enumerate(starts)
    ]
    calls = [record("Call", start=at - 900, duration=500, name=3, correlation=i) for i, at in enumerate(starts)]
    marks = [record("Mark", time=at - 1000 + i % 2 * 900, begins=1 - i % 2, name=4) for i, at in enumerate(starts)]
    levels = [0.9, 0.6, 0.1, 0.3, 0.2, 1.0, 1700.0, 1e8, 5e7, 1e7, 1e7, 3e8, 0.0, 1e5, 1e5, 1e6, 3e6, 0.0]
    spans = [record("Span", start=T0 + i * MS // 4, duration=MS // 4) for i in range(8 * CALLS)]
    columns = [record("Column", counter=i, values=[level] * len(spans)) for i, level in enumerate(levels)]
    device = {"name": "NVIDIA H200", "index": 0, "major": 9, "minor": 0, "sms": 132, "threads_per_sm": 2048}
    instruction = record("Instruction", hlo="%a = f32[8]{0} add(%b, %c)")
    exchange = [record("NcclCall", name="ncclAllReduce", communicator=1, bytes=8, peer=-1)]
    values = [record("Value", metric=metric, value=level) for metric, level in [(0, 0.9), (2, 0.8), (10, 400.0)]]
    return [
        record("Start", time=T0, keep_startup=1),
        record("Device", **device),
        record("Process", pid=1),
        record("Names", names=names),
        record(
            "Payloads",
            instructions=[instruction],
            exchanges=[exchange],
            communicators=[record("Communicator", hash=1, ranks=2)],
        ),
        record("Window", time=T0 - MS, opens=1),
        record(
            "Labels",
            frames=[record("Frame", file=6, line=3)],
            inputs=[[2, 64, 64]],
            operators=[record("Operator", name=5)],
            calls=[record("Labelled", frame=1, op=1)],
            captured=[record("Captured", name=1, frame=1)],
            samples=[record("Sample", time=T0 + MS, frame=1)],
        ),
        record(
            "Activity",
            work=work,
            calls=calls,
            marks=marks,
            turns=[record("Turn", time=T0 + 20 * MS)],
            nodes=[record("Node", id=0)],
        ),
        record("Burst", spans=spans, columns=columns),
        *(record("Telemetry", time=T0 + i * MS, values=copy.deepcopy(values)) for i in range(4)),
        record("Window", time=T0 + 2 * CALLS * MS),
        record("Xid", time=T0, code=13),
        record("Note", text="a note", id="other"),
        record("End", time=T0 + 1000 * MS),
    ]


def records_of(kind, item):
    if isinstance(item, list):
        return [found for each in item for found in records_of(kind, each)]
    if not hasattr(item, "type"):
        return []
    return [item] * (item.type == kind) + records_of(kind, list(vars(item).values()))


def set_field(rng, item, name, kind, extreme):
    if kind.endswith("*"):
        items = getattr(item, name)
        items = rng.choice(items) if kind.endswith("**") else items
        items[rng.randrange(len(items))] = extreme
        return
    setattr(item, name, extreme)


def totals(report):
    gpu = report["gpus"][0]
    sums = {key: sum(row[key] or 0 for row in gpu["kernels"]) for key in ("time_ns", "flops", "bytes")}
    return sums | {key: gpu[key] for key in ("sm_active", "busy_ns") if gpu[key] is not None}


def assert_near(report, right, share, what):
    """A total may become unknown, but never wrong."""
    known = {key: total for key, total in totals(report).items() if total}
    assert known == approx({key: right[key] for key in known}, rel=share), what


def test_the_whole_recording_is_read_whole(tmp_path):
    report = sound_report(write(tmp_path / "a.gpuwhy", whole_recording()))
    assert (
        len(totals(report)) == 5
        and all(totals(report).values())
        and not {"cut_off", "impossible_values", "skipped_rows"} & {*report["warning_ids"]}
    )


@pytest.mark.parametrize("kind", FIELDS)
def test_a_recording_with_any_field_at_an_extreme_is_reported_in_every_form(tmp_path, kind):
    rng, path = random.Random(kind), tmp_path / "a.gpuwhy"
    for name, layout in FIELDS[kind]:
        for extreme in some(rng, EXTREMES.get(layout.strip("?*"), [None])):
            if extreme is None:
                continue
            records = whole_recording()
            item = rng.choice(records_of(kind, records))
            for other, other_layout in FIELDS[kind]:  # one that a later version added needs those before it
                vars(item).setdefault(other, [] if other_layout.endswith("*") else None)
            set_field(rng, item, name, layout, extreme)
            print(name, repr(extreme)[:40])
            if sound_report(write(path, records), "--html", tmp_path / "page.html"):
                for form in some(rng, [[], ["--markdown"], ["--csv"], ["--by", "line"]]):
                    words = " ".join(gpuwhy("report", path, *form).stdout.split())
                    assert not re.search(r"\b(nan|inf)\b", re.sub(r"the first (a [a-z ]+ of )?\S+", "", words))


@pytest.mark.parametrize("counter", range(18))
def test_one_wild_sample_is_counted_and_moves_no_total(tmp_path, counter):
    rng, path = random.Random(counter), tmp_path / "a.gpuwhy"
    right = totals(sound_report(write(path, whole_recording())))
    for wild in some(rng, [-1.0, -1e9, 1e15, math.inf]):
        records = whole_recording()
        set_field(rng, records_of("Column", records)[counter], "values", "f*", wild)
        report = sound_report(write(path, records))
        assert_near(report, right, 0.02, wild)
        assert any(warning.startswith("set aside 1 impossible value: ") for warning in report["warnings"])


@pytest.mark.parametrize(("field", "wild"), [("duration", 10**10), ("start", T0 + 10**10)])
def test_a_sample_with_a_wild_time_costs_only_itself(tmp_path, field, wild):
    records = whole_recording()
    right = totals(sound_report(write(tmp_path / "a.gpuwhy", records)))
    setattr(records_of("Span", records)[1], field, wild)
    report = sound_report(write(tmp_path / "a.gpuwhy", records))
    assert totals(report) == approx(right, rel=0.02)
    assert "1 counter sample was skipped for impossible timestamps" in report["warnings"]


@pytest.mark.parametrize(
    ("field", "wild"),
    [("sms", -1), ("sms", 4000), ("threads_per_sm", 1), ("memory_bytes", 1e30), ("max_clock_mhz", math.nan)],
)
def test_an_impossible_property_of_the_gpu_is_named(tmp_path, field, wild):
    records = whole_recording()
    right = totals(sound_report(write(tmp_path / "a.gpuwhy", records)))
    vars(records[1]).update({"vendor": 1, field: wild})
    report = sound_report(write(tmp_path / "a.gpuwhy", records))
    assert totals(report) == approx(right) and "impossible_values" in report["warning_ids"]


def test_a_negative_activity_among_a_recordings_readings_is_left_out():
    report = sound_report(DATA / "faults/recording_negative_activity.gpuwhy")
    assert report["gpus"][0]["telemetry"]["sm_active"] == approx(0.5) and "impossible_values" in report["warning_ids"]


def training_step(trace):
    trace.matmul().op("aten::mul", [tensor(8192, 8192)] * 2, (POINTWISE, 150))
    trace.kernel("Memcpy HtoD (Pinned -> Device)", 100, category="gpu_memcpy", bytes=4 * 10**6)


TRACE_FIELDS = [
    *(
        (category, [key])
        for category in ("kernel", "gpu_memcpy", "cuda_runtime", "cpu_op", "user_annotation")
        for key in ("ts", "dur")
    ),
    *(
        ("kernel", ["args", *keys])
        for keys in (["stream"], ["correlation"], ["grid", 0], ["block", 1], ["shared memory"])
    ),
    ("gpu_memcpy", ["args", "bytes"]),
    ("cpu_op", ["args", "Input Dims", 0, 0]),
]


@pytest.mark.parametrize(("category", "keys"), TRACE_FIELDS, ids=str)
def test_one_wild_value_in_a_trace_moves_no_total_by_more_than_a_step(tmp_path, category, keys):
    rng, path = random.Random(f"{category} {keys}"), tmp_path / "trace.json"
    right = totals(sound_report(repeat(training_step, CALLS).save(path)))
    for wild in some(rng, [-(10**18), -(10**9), -1, 0, 10**9, 10**12, 10**15, 10**18, 1e300]):
        trace = repeat(training_step, CALLS)
        events = [event for event in trace.events if event["cat"] == category]
        holder = rng.choice(events[len(events) // 4 : -len(events) // 4])
        for key in keys[:-1]:
            holder = holder[key]
        holder[keys[-1]] = wild
        assert_near(sound_report(trace.save(path)), right, 1.01 / CALLS, wild)


NCU_METRICS = {
    "gpu__time_duration.sum": ("ns", 10**6),
    "gpc__cycles_elapsed.max": ("cycle", 1_500_000),
    "gpc__cycles_elapsed.avg.per_second": ("hz", 1.5e9),
    "sm__cycles_active.avg.pct_of_peak_sustained_elapsed": ("%", 90),
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": ("%", 60),
    "dram__bytes.sum": ("byte", 10**9),
}
WILD_COUNTS = [-1, -1e18, 1e14, 1e18, 1e300]


@pytest.mark.parametrize("metric", NCU_METRICS)
def test_one_wild_metric_of_nsight_compute_moves_no_total_by_more_than_its_launch(tmp_path, metric):
    rng, launches = random.Random(metric), [(GEMM, H100 | NCU_METRICS)] * CALLS
    right = totals(sound_report(ncu_raw(tmp_path / "a.csv", launches)))
    assert right["flops"] and right["bytes"]
    for wild in some(rng, WILD_COUNTS):
        spoiled = launches.copy()
        spoiled[rng.randrange(CALLS)] = GEMM, H100 | NCU_METRICS | {metric: (NCU_METRICS[metric][0], wild)}
        report = sound_report(ncu_raw(tmp_path / "a.csv", spoiled))
        assert totals(report) == approx(right, rel=1.01 / CALLS) and "impossible_values" in report["warning_ids"], wild


AMD_COUNTERS = mi300x_activity(MS, 0.5, 0.9) | {
    "SQ_INSTS_VALU_MFMA_MOPS_F16": 10**9,
    "FETCH_SIZE": 10**6,
    "WRITE_SIZE": 10**5,
}


@pytest.mark.parametrize("counter", [*AMD_COUNTERS, "duration"])
def test_one_wild_counter_of_rocprof_moves_no_total_by_more_than_its_dispatch(tmp_path, counter):
    rng, dispatches = random.Random(counter), [("Cijk_Ailk_Bljk_HHS", MS, AMD_COUNTERS)] * CALLS
    rocprof_agents(tmp_path / "9_agent_info.csv")
    path = tmp_path / "9_counter_collection.csv"
    right = totals(sound_report(rocprof_counters(path, dispatches)))
    assert right["flops"] and right["bytes"]
    for wild in some(rng, [10**10, 10**12] if counter == "duration" else [1e12, *WILD_COUNTS]):
        name, ns, counters = dispatches[0]
        spoiled = dispatches.copy()
        spoiled[rng.randrange(CALLS)] = (
            (name, wild, counters) if counter == "duration" else (name, ns, counters | {counter: wild})
        )
        report = sound_report(rocprof_counters(path, spoiled))
        assert totals(report) == approx(right, rel=1.01 / CALLS) and "impossible_values" in report["warning_ids"], wild
