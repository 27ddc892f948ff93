"""Events whose times their stream refutes, and overlap on one stream that is true."""

import pytest
from harness import DATA, gpuwhy_json
from pytest import approx
from recording_file import record, write
from traces import GEMM, POINTWISE, Trace, repeat

T0 = 1_800_000_000 * 10**9


def job():
    return repeat(lambda trace: trace.matmul().kernel(POINTWISE, 140).kernel("Memset", 30, 1, "gpu_memset"), steps=8)


def work_of(trace):
    return [event for event in trace.events if "stream" in event["args"]]


def times(report):
    gpu = report["gpus"][0]
    return {key: gpu[key] for key in ("steps", "window_ns", "span_ns", "busy_ns")}


def doubts(report):
    return [text for text, id in zip(report["warnings"], report["warning_ids"]) if id == "unreliable_times"]


def test_a_kernel_recorded_as_900_ms_is_clipped():
    report = gpuwhy_json("report", DATA / "faults/trace_kernel_outlasts_its_stream.json.gz")
    assert report["gpus"][0]["steps"] == 6 and 40e6 < report["gpus"][0]["window_ns"] < 45e6
    (warning,) = doubts(report)
    assert warning.startswith("clipped 1 GPU event") and "elementwise" in warning and "900 ms" in warning


@pytest.mark.parametrize("launches", [True, False])
@pytest.mark.parametrize("wrong", [[0], [4], [5], [22], [1, 7, 13], [9, 10]])
def test_wrong_ends_are_mended_and_counted(tmp_path, wrong, launches):
    trace = job()
    if not launches:
        trace.events = work_of(trace)
    right = times(trace.report(tmp_path))
    for index in wrong:
        work_of(trace)[index]["dur"] = 2e6 + index
    report = trace.report(tmp_path)
    assert times(report) == right
    assert doubts(report)[0].startswith(f"clipped {len(wrong)} GPU event")


@pytest.mark.parametrize("launches", [True, False])
def test_a_wrong_start_is_mended_and_its_end_kept(tmp_path, launches):
    trace = job()
    if not launches:
        trace.events = work_of(trace)
    for event in trace.events:
        event["ts"] += 10**6
    right = times(trace.report(tmp_path))
    work_of(trace)[13]["ts"] -= 500_000
    work_of(trace)[13]["dur"] += 500_000
    assert times(trace.report(tmp_path)) == right


def test_a_kernel_that_ran_once_ends_where_the_next_begins(tmp_path):
    trace = job()
    work_of(trace)[4]["name"] = "once"
    right = times(trace.report(tmp_path))
    work_of(trace)[4]["dur"] = 10**6
    assert times(trace.report(tmp_path)) == right


@pytest.mark.parametrize("shift", [-3e8, 3e8])
def test_an_event_minutes_out_of_its_turn_is_skipped(tmp_path, shift):
    trace = job()
    for event in trace.events:
        event["ts"] += 10**9
    right = times(trace.report(tmp_path))
    work_of(trace)[10]["ts"] += shift
    report = trace.report(tmp_path)
    assert times(report)["span_ns"] == right["span_ns"] and doubts(report)[-1].startswith("skipped 1 GPU event")


def test_a_last_event_that_may_have_hung_is_kept_and_named(tmp_path):
    trace = job().kernel(POINTWISE, 10**6)
    report = trace.report(tmp_path)
    assert times(report)["busy_ns"] > 10**9 and doubts(report)[0].startswith("kept 1 GPU event")


def dependent_launch(trace, length):
    trace.kernel(GEMM, length, at=(start := trace.gpu + 10)).kernel(POINTWISE, 20, at=start + 5)


def graph_with_branches(trace, length):
    first, start = len(trace.events), trace.gpu + 10
    trace.kernel(GEMM, length, at=start)
    for i in range(5):
        trace.kernel(POINTWISE, 20, at=start + 1 + 25 * i)
    launch, *rest = trace.events[first:]
    launch["name"] = "cudaGraphLaunch"
    trace.events[first + 1 :] = [event for event in rest if event["cat"] == "kernel"]
    for event in rest:
        event["args"]["correlation"] = launch["args"]["correlation"]


def shared_queue(trace, length, stream=7):
    trace.kernel(GEMM, length, at=(start := trace.gpu + 10))
    for i in range(5):
        trace.kernel(POINTWISE, 20, at=start + 1 + 25 * i, stream=stream)


@pytest.mark.parametrize(
    ("step", "lengths"),
    [
        (dependent_launch, [1000]),
        (dependent_launch, [200, 200, 1500, 200]),
        (graph_with_branches, [200, 200, 90_000, 200]),
        (shared_queue, [200, 300, 1500, 200]),
        (lambda trace, length: shared_queue(trace, length, stream=9), [200, 200, 90_000, 200]),
    ],
)
def test_true_overlap_is_left_alone(tmp_path, step, lengths):
    trace = Trace()
    for length in lengths:
        step(trace, length)
    report = trace.report(tmp_path)
    assert doubts(report) == [] and times(report)["busy_ns"] == 1000 * sum(lengths)


def spans(wrong):
    return [(10**6 + i * 10**5, 10**9 if wrong and i == 3 else 8 * 10**4) for i in range(20)]


def rocprof_file(path, spans):
    rows = [f"Agent 2,0,scale,{start},{start + length}" for start, length in spans]
    path.write_text("\n".join(["Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp", *rows, ""]))
    return path


def nsys_file(path, spans, context=lambda index: 1):
    rows = [f"{start},{length},{i},NVIDIA H200 (0),{context(i)},7,scale" for i, (start, length) in enumerate(spans)]
    path.write_text("\n".join(["Start (ns),Duration (ns),CorrId,Device,Ctx,Strm,Name", *rows, ""]))
    return path


def recording(path, spans):
    work = [record("Work", start=T0 + start, duration=length) for start, length in spans]
    opening = [record("Start", time=T0), record("Device"), record("Process"), record("Names", names=["scale"])]
    window = [record("Window", time=T0, opens=1), record("Activity", work=work), record("Window", time=T0 + 10**7)]
    return write(path, [*opening, *window, record("End", time=T0)])


@pytest.mark.parametrize("make", [rocprof_file, nsys_file, recording])
def test_every_format_is_checked(tmp_path, make):
    right, mended = (gpuwhy_json("report", make(tmp_path / "input", spans(wrong))) for wrong in (False, True))
    assert times(mended) == approx(times(right)) and len(doubts(mended)) == 1 and doubts(right) == []


def test_contexts_with_one_stream_number_are_apart(tmp_path):
    path = nsys_file(tmp_path / "input", spans(wrong=True), context=lambda index: 2 if index == 3 else 1)
    report = gpuwhy_json("report", path)
    assert doubts(report) == [] and times(report)["busy_ns"] > 10**9


def test_an_event_days_from_the_others_is_skipped_in_any_format(tmp_path):
    report = gpuwhy_json("report", rocprof_file(tmp_path / "input", [*spans(wrong=False), (10**15, 1000)]))
    assert times(report)["span_ns"] == 198 * 10**4 and "more than a day" in report["warnings"][0]
