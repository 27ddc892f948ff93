"""How gpuwhy report reads .gpuwhy files: whole, damaged, from later versions, and of servers that load slowly."""

import json
import random
import subprocess

import pytest
from harness import BUILD, DATA, gpuwhy, gpuwhy_json
from pytest import approx
from recording_file import HEADER, encode, frame, record, write

T0 = 1_800_000_000 * 10**9
MS = 10**6
MEMORY_USED = 19
NAMES = [
    "load",
    "prefill",
    "decode",
    "sample",
    "cudaGraphInstantiate",
    "cudaGraphLaunch",
    "cudaLaunchKernel",
    "gpuwhy.step",
]
OPENING = [
    record("Start", time=T0, host="node1"),
    record("Device", gpu=0, name="NVIDIA H200"),
    record("Process", pid=1),
    record("Names", names=NAMES),
]
END = record("End", time=T0)


def window(second, kernels, calls=(), requested=False):
    """A window in which the named kernels run back to back, each for a millisecond."""
    start = T0 + second * 1000 * MS
    shape = {f"{what}_{axis}": 1 for what in ("grid", "block") for axis in "xyz"}
    work = [
        record("Work", start=start + i * MS, duration=MS, name=NAMES.index(name), **shape)
        for i, name in enumerate(kernels)
    ]
    calls = [record("Call", start=start + at * MS, name=NAMES.index(name)) for name, at in calls]
    return [
        record("Window", time=start, opens=1, requested=requested),
        record("Activity", work=work, calls=calls),
        record("Window", time=start + len(kernels) * MS),
    ]


def memory(second, gigabytes):
    return record(
        "Telemetry", time=T0 + second * 1000 * MS, values=[record("Value", metric=MEMORY_USED, value=gigabytes * 1e9)]
    )


def requests(count):
    """A server's kernels, in no repeating order."""
    return random.Random(1).choices(["prefill", "decode", "sample"], k=count)


def events(path):
    return gpuwhy_json("report", path)["gpus"][0]["events"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.gpuwhy"


def test_a_real_recording_of_format_1_gives_the_step_time_that_its_program_measured():
    """tests/gpu/workloads/gpt.py fused, on an H200. It printed 47.95 ms a step."""
    report = gpuwhy_json("report", DATA / "format1.gpuwhy")
    (card,) = report["gpus"]
    assert card["name"] == "NVIDIA H200" and card["overhead_ns"] is not None
    assert card["window_ns"] / card["steps"] == approx(47.95 * MS, rel=0.01)
    assert card["ledger_ns"]["unknown"] < 0.01 * card["window_ns"]
    assert report["findings"][0]["id"] == "fusion"


def test_its_kernels_are_within_two_points_of_nsight_compute():
    command = [BUILD / "tests/bin/ncu_agreement", DATA / "format1.gpuwhy", DATA / "format1_ncu.csv.gz"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    assert result["matched"] > 0.95 and max(result["error_points"].values()) < 2


def untraced_burst(second, step_lengths):
    """800 samples of 1 ms, in which each step shows as one busy sample."""
    levels = [level for length in step_lengths for level in [1.0] + [0.05] * (length - 1)]
    spans = [record("Span", start=T0 + (second * 1000 + i) * MS, duration=MS) for i in range(800)]
    return record(
        "Burst", untraced=1, spans=spans, columns=[record("Column", counter=0, values=(levels + [0.0] * 800)[:800])]
    )


def test_untraced_steps_are_timed_though_they_vary_and_the_program_ends(path):
    traced = window(1, ["prefill", *["decode"] * 8, "sample"] * 20)
    for i, work in enumerate(traced[1].work):
        work.start += 2 * i * MS
    traced[2].time += 1000 * MS
    uneven = random.Random(1).choices(range(22, 29), k=40)
    records = [*OPENING, *traced, untraced_burst(3, uneven), untraced_burst(4, [20] * 8), END]
    (card,) = gpuwhy_json("report", write(path, records))["gpus"]
    assert card["window_ns"] / card["steps"] == approx(25 * MS, rel=0.04)


def test_a_graph_of_identical_layers_is_one_step(path):
    records = window(1, ["prefill", "decode"] * 60, [("cudaGraphLaunch", 12 * i) for i in range(10)])
    for i, work in enumerate(records[1].work):
        work.in_graph, work.correlation = 1, i // 12
    for i, call in enumerate(records[1].calls):
        call.correlation = i
    (card,) = gpuwhy_json("report", write(path, [*OPENING, *records, END]))["gpus"]
    assert card["window_ns"] / card["steps"] == 12 * MS


@pytest.mark.parametrize(("ran", "steps"), [(50, 5), (43, 4)])
def test_a_marked_step_counts_only_if_all_of_its_kernels_ran_in_the_window(path, ran, steps):
    """The host launches five steps of ten kernels at twice the GPU's pace."""
    opening, activity, closing = window(1, ["decode"] * ran)
    for i, work in enumerate(activity.work):
        work.correlation = i
    launch, step = NAMES.index("cudaLaunchKernel"), NAMES.index("gpuwhy.step")
    activity.calls = [record("Call", start=opening.time + i * MS // 2, name=launch, correlation=i) for i in range(50)]
    activity.marks = [
        record("Mark", time=opening.time + 5 * i * MS + offset, begins=offset == 0, name=step)
        for i in range(5)
        for offset in (0, 5 * MS - 1)
    ]
    (card,) = gpuwhy_json("report", write(path, [*OPENING, opening, activity, closing, END]))["gpus"]
    assert (card["step_source"], card["steps"], card["window_ns"]) == ("marked ranges", steps, steps * 10 * MS)


def test_a_server_is_reported_from_when_it_has_taken_its_memory(path):
    loading = [memory(0, 1), *window(1, ["load"] * 300), memory(60, 30), *window(64, requests(50)), memory(100, 130)]
    report = gpuwhy_json("report", write(path, [*OPENING, *loading, *window(192, requests(200)), END]))
    assert report["gpus"][0]["events"] == 200
    assert "start-up" in "".join(report["warnings"])


def test_work_before_the_last_graph_is_built_is_start_up(path):
    assert events(write(path, [*OPENING, *window(1, requests(300), [("cudaGraphInstantiate", 100)]), END])) == 200


def test_a_window_that_the_user_asked_for_is_never_start_up(path):
    early = [memory(0, 1), *window(1, ["load"] * 300, requested=True), memory(100, 130)]
    assert events(write(path, [*OPENING, *early, *window(192, requests(200)), END])) == 500


def test_a_program_in_phases_keeps_them_all(path):
    assert (
        events(write(path, [*OPENING, *window(1, ["load"] * 100 + ["prefill"] * 100 + ["decode"] * 100), END])) == 300
    )


def test_a_cut_anywhere_gives_the_whole_frames_before_it(path):
    first = HEADER + frame(encode([*OPENING, *window(1, ["decode"] * 10)]))
    second = frame(encode([*window(2, ["decode"] * 10), END]))
    for kept in (0, 1, 4, 5, len(second) - 1):
        path.write_bytes(first + second[:kept])
        report = gpuwhy_json("report", path)
        assert report["gpus"][0]["events"] == 10 and "cut off" in "".join(report["warnings"])
    path.write_bytes(first + second)
    assert events(path) == 20


@pytest.mark.parametrize(
    "damage",
    [
        b"\x08\0\0\0not zstd",
        b"\xff\xff\xff\xff",
        frame(b"\x05\x7f"),
        frame(b"\x0a\x02\x05h"),  # a field that ends half way is no absent one
        frame(encode([record("Activity", process=7)])),
        frame(encode([record("Burst", gpu=3)])),
    ],
)
def test_damage_costs_only_what_follows_it(path, damage):
    first = HEADER + frame(encode([*OPENING, *window(1, ["decode"] * 10)]))
    path.write_bytes(first + damage + frame(encode([END])))
    report = gpuwhy_json("report", path)
    assert report["gpus"][0]["events"] == 10 and f"damaged at byte {len(first)}" in "".join(report["warnings"])


def test_records_and_fields_of_a_later_gpuwhy_are_passed_over(path):
    unknown_record, note_with_extra_field = b"\x63\x02hi", b"\x0a\x09\x02hi\x03new\x01\x02"
    records = encode([*OPENING, *window(1, ["decode"] * 10), END]) + unknown_record + note_with_extra_field
    path.write_bytes(HEADER + frame(records))
    report = gpuwhy_json("report", path)
    assert report["gpus"][0]["events"] == 10
    assert "hi" in report["warnings"] and "1 record was skipped" in "".join(report["warnings"])
    assert report["warning_ids"] == ["other", "missing_data", "unused_data"]


def test_a_record_that_ends_before_its_later_fields_takes_their_defaults(path):
    notes = [record("Note", text="early"), record("Note", text="late", id="not_traced")]
    report = gpuwhy_json("report", write(path, [*OPENING, *notes, *window(1, ["decode"] * 10), END]))
    assert list(zip(report["warnings"], report["warning_ids"]))[:2] == [("early", "other"), ("late", "not_traced")]


@pytest.mark.parametrize(("fields", "amd"), [({}, False), ({"vendor": 1}, False), ({"vendor": 2}, True)])
def test_a_device_is_nvidias_unless_its_record_names_the_vendor(path, fields, amd):
    device = record("Device", gpu=0, name="a card", **fields)
    values = [record("Value", metric=metric, value=0.9) for metric in (0, 2, 4, 5)]
    readings = [record("Telemetry", time=T0 + i * 1000 * MS, values=values) for i in range(3)]
    report = gpuwhy("report", write(path, [OPENING[0], device, *readings, END])).stdout
    assert ("rocprofv3" in report) == amd


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"gpuwhy recording 2\nanything", "upgrade gpuwhy"),
        (b"gpuwhy recording 1\r\nanything", "line ends"),
        (HEADER, "before its first record"),
        (HEADER + frame(encode([OPENING[0], record("Note", text="no driver"), END])), "no driver"),
    ],
)
def test_a_recording_with_nothing_to_report_says_why(path, content, message):
    path.write_bytes(content)
    assert message in gpuwhy("report", path, status=2).stderr


def test_recordings_of_different_jobs_in_one_folder_are_pointed_out(tmp_path):
    for rank, job in enumerate(["17", "18"]):
        start = record("Start", time=T0, job=job, rank=rank, world_size=2)
        write(tmp_path / f"{job}.gpuwhy", [start, *OPENING[1:], *window(1, ["decode"] * 10), END])
    assert "different jobs: 17, 18" in "".join(gpuwhy_json("report", tmp_path)["warnings"])


def labelled(labels):
    """A window whose first call has these labels, for a kernel that then runs twice more."""
    opening, activity, closing = window(1, ["decode"] * 3, [("cudaLaunchKernel", at) for at in range(3)])
    for number, (work, call) in enumerate(zip(activity.work, activity.calls), 1):
        work.correlation = call.correlation = number
    return [*OPENING, record("Names", names=["train.py", "aten::mm"]), opening, activity, labels, closing, END]


def labels_of(caller=0, parent=0, frame=1, inputs=(1, 15, 2, 8, 16, 16, 1, 1, 15, 2, 16, 4, 4, 1)):
    return record(
        "Labels",
        frames=[record("Frame", caller=caller, file=len(NAMES), function=NAMES.index("sample"), line=7)],
        inputs=[list(inputs)],
        operators=[record("Operator", parent=parent, name=len(NAMES) + 1, inputs=1)],
        calls=[record("Labelled", correlation=1, frame=frame, op=1)],
    )


def test_labels_as_the_format_describes_them_are_carried_to_later_launches(path):
    (site,) = gpuwhy_json("report", write(path, labelled(labels_of())))["gpus"][0]["sites"]
    assert (site["file"], site["line"], site["function"]) == ("train.py", 7, "sample")
    assert site["flops"] / site["time_ns"] == 2 * 8 * 16 * 4 / MS


@pytest.mark.parametrize("fault", [{"caller": 1}, {"parent": 1}, {"frame": 2}], ids=str)
def test_labels_that_point_nowhere_or_in_a_circle_are_damage(path, fault):
    report = gpuwhy_json("report", write(path, labelled(labels_of(**fault))))
    assert "cut_off" in report["warning_ids"] and report["gpus"][0]["sites"] == []


@pytest.mark.parametrize("inputs", [[1, 15, 9, 8], [99], [2, 2**40, 6], [1, 6, -1]], ids=str)
def test_shapes_that_cannot_be_read_cost_only_the_shapes(path, inputs):
    report = gpuwhy_json("report", write(path, labelled(labels_of(inputs=inputs))))
    assert [(site["line"], site["flops"]) for site in report["gpus"][0]["sites"]] == [(7, None)]
    assert "could not read the shapes" in " ".join(report["warnings"])


def test_a_graph_that_is_built_again_in_every_step_is_no_start_up(path):
    steps = ["prefill", "decode", "decode", "sample"] * 12
    records = window(1, steps, [("cudaGraphInstantiate", at) for at in range(1, 48, 4)])
    assert gpuwhy_json("report", write(path, [*OPENING, *records, END]))["gpus"][0]["steps"] >= 9
