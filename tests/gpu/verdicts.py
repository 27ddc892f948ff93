"""Turns what the experiments left into rows of the table. Needs no GPU."""

import gzip
import json
import signal
import statistics
import subprocess
from functools import partial

import payloads
import recording_file
from experiments import HEAD_STARTS
from jobs import WORKLOADS, Row


def share(report, line):
    gpu = report["gpus"][0]
    return gpu["ledger_ns"][line] / gpu["window_ns"]


def warns(lab, name, words):
    return any(words in warning for warning in lab.report(name)["warnings"])


def explained(lab, name, first=None, among=(), status=0):
    """The program ran, nearly all its time is explained, and the findings are the expected ones."""
    report = lab.report(name)
    ids = [finding["id"] for finding in report["findings"]]
    expected = (first is None or ids[:1] == [first]) and set(among) <= set(ids[:3])
    unknown, steps = share(report, "unknown"), report["gpus"][0]["steps"] or 0
    yield Row(
        name,
        " ".join([first] if first else among) or "steps, <=5% unknown",
        f"{steps} steps, {unknown:.1%} unknown, {share(report, 'useful'):.0%} useful; {' '.join(ids[:3]) or 'healthy'}",
        expected and unknown <= 0.05 and steps >= 3 and lab.result(name)["status"] == status,
    )


def plain(lab, name):
    yield from explained(lab, name, status=42)
    result, missing = lab.result(name), lab.result("missing")["status"]
    echoed = result["stdout"].splitlines()
    yield Row("streams and status", "untouched", str(result), len(echoed) == 2 and echoed[0] == "from stdin")
    yield Row("missing command", "127", str(missing), missing == 127)


def interrupted(lab, name):
    status, reported = lab.result(name)["status"], "Evidence:" in lab.file(name, "err").read_text()
    yield Row("Ctrl-C", "a report", f"status {status}, reported: {reported}", reported and status == -signal.SIGINT)


def side_by_side(lab, name):
    reports = [lab.report(f"{name}_{side}") for side in "ab"]
    told = any("another profiler" in warning for report in reports for warning in report["warnings"])
    ran = all(lab.result(f"{name}_{side}")["status"] == 0 for side in "ab")
    events = [report["gpus"][0]["events"] for report in reports]
    yield Row(
        "two runs at once", "both work, loss told", f"{events} events, told: {told}", told and ran and all(events)
    )


def own_profiler(lab, name):
    with gzip.open(lab.file(name, "json.gz")) as trace:
        events = json.load(trace)["traceEvents"]
    kernels = sum(event.get("cat") == "kernel" for event in events)
    launches = sum(
        event.get("cat") in ("cuda_runtime", "cuda_driver") and "LaunchKernel" in event["name"] for event in events
    )
    told = warns(lab, name, "profiler of its own")
    passed = told and kernels == launches > 0 and lab.result(name)["status"] == 0
    yield Row("torch.profiler inside", "whole, loss told", f"{kernels} kernels of {launches}, told: {told}", passed)


def unchanged(lab, name):
    ours, alone = (json.loads(lab.result(each)["stdout"]) for each in (name, f"{name}_alone"))
    same = sum(a == b for a, b in zip(ours["losses"], alone["losses"]))
    measured = f"{same} of {len(alone['losses'])} losses; {ours['graphs']} graphs for {alone['graphs']}"
    labelled = any(site["pass"] == "backward" for site in lab.report(name)["gpus"][0]["sites"])
    yield Row(
        "with and without gpuwhy", "same losses and graphs", measured, ours == alone and ours["graphs"] > 0 and labelled
    )


def other_libraries(lab, name):
    lines = (WORKLOADS / "other_libraries.py").read_text().splitlines()
    sites = lab.report(name)["gpus"][0]["sites"]
    found = sorted(lines[site["line"] - 1].partition("# ")[2] for site in sites if site["time_ns"] and site["line"])
    yield Row(name, "each its own line", " ".join(found), found == ["numba", "triton"])


def server(lab, name):
    phases = {(phase["name"], phase["batch"]): phase for phase in lab.report(name)["gpus"][0]["phases"]}
    for batch, expected in json.loads(lab.result(name)["stdout"]).items():
        decode = phases["decode", int(batch)]
        for key in ("measured_bytes", "bytes"):
            error = decode[key] / decode["steps"] / expected - 1
            yield Row(f"decode at batch {batch}", f"{key} within 10%", f"{error:+.1%}", abs(error) <= 0.1)


def functors(lab, name):
    gpu = lab.report(name)["gpus"][0]
    found = {site["function"] for site in gpu["sites"]} | {each["short_name"].split()[-1] for each in gpu["kernels"]}
    expected = {"Damp", "Excite", "damp_all", "excite_all"}
    yield Row(name, "functors and functions", " ".join(sorted(map(str, found))), expected <= found)


def whole_traces(lab, name):
    traces = [json.loads(line) for line in lab.result(name)["stdout"].splitlines()]
    whole = all(each["launches"] == each["kernels"] == each["calls"] and not each["errors"] for each in traces)
    counts = "; ".join(f"{each['kernels']} kernels and {each['calls']} calls of {each['launches']}" for each in traces)
    yield Row(name, "its own traces are whole", counts, whole and len(traces) == 2)


def own_tracer(lab, name):
    for number in range(len(HEAD_STARTS)):
        yield from whole_traces(lab, f"{name}_{number}")


def later_windows(lab, name):
    yield from whole_traces(lab, name)
    windows = []
    for record in recording_file.read(lab.file(name, "gpuwhy"), "Window", "Activity"):
        if record.type == "Window" and record.opens:
            windows.append([0, 0])
        elif record.type == "Activity":
            windows[-1] = [windows[-1][0] + len(record.work), windows[-1][1] + len(record.calls)]
    ratios = [kernels / calls for kernels, calls in windows if calls]
    passed = len(ratios) >= 5 and all(0.9 < ratio < 1.1 for ratio in ratios)
    yield Row("  gpuwhy's windows", "a kernel for each call", " ".join(f"{ratio:.2f}" for ratio in ratios), passed)


def cupti(lab, name):
    for number in range(len(lab.cuptis) + 1):
        checks = json.loads(lab.result(f"{name}_{number}_doctor")["stdout"])["checks"]
        yield Row(f"{name} {number}", "doctor says yes", checks[-1]["detail"], all(check["works"] for check in checks))
        yield from known(lab, f"{name}_{number}")


def killed_sampler(lab, name):
    told, status = warns(lab, name, "killed"), lab.result(name)["status"]
    steps = lab.report(name)["gpus"][0]["steps"]
    yield Row("sampler killed", "a report that says so", f"{steps} steps, told: {told}", told and steps and status == 0)
    yield from explained(lab, f"{name}_after")


def in_turns(lab, name):
    shut_out = [warns(lab, f"{name}_{i}", "counters were not sampled") for i in range(3)]
    yield Row("three runs in turns", "each has counters", f"{sum(shut_out)} lost some", not any(shut_out))


def report_of_phase(lab, records, phase):
    """The report of a copy of the recording that holds only one phase's kernels."""
    kept = []
    for record in records:
        if record.type == "Start":
            record.keep_startup = 1
        if record.type == "Activity":
            work = [item for item in record.work if phase["from_ns"] <= item.start < phase["to_ns"]]
            record = recording_file.record("Activity", process=record.process, work=work)
        if record.type != "Burst" or (record.spans and phase["from_ns"] - 1e8 < record.spans[0].start < phase["to_ns"]):
            kept.append(record)
    recording_file.write(lab.file("phase", "gpuwhy"), kept)
    return lab.report("phase")


def known(lab, name):
    records = recording_file.read(lab.file(name, "gpuwhy"))
    for phase in map(json.loads, lab.result(name)["stdout"].splitlines()):
        if phase["phase"] == "one_thread_spin":
            report = report_of_phase(lab, records, phase)
            useful = share(report, "useful")
            yield Row(phase["phase"], "<1% useful", f"{useful:.2%}", useful < 0.01 and share(report, "unknown") < 0.05)
        for amount in filter(phase.get, ("flops", "bytes")):
            kernels = report_of_phase(lab, records, phase)["gpus"][0]["kernels"]
            calls = min((kernel["calls"] for kernel in kernels), default=1)
            error = sum(kernel[amount] or 0 for kernel in kernels) / calls / (phase[amount] / phase["calls"]) - 1
            limit = 0.1 if phase["phase"].startswith("fp32") else 0.05
            yield Row(phase["phase"], f"{amount} within {limit:.0%}", f"{error:+.1%}", abs(error) <= limit)


def against_ncu(version, lab, name):
    command = [lab.build / "tests/bin/ncu_agreement", lab.file(version, "gpuwhy"), lab.file(name, "csv")]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    errors = ", ".join(f"{unit} {points:.2f}" for unit, points in result["error_points"].items())
    yield Row(f"{version} against ncu", "2 points, 95% of time", f"{errors}; {result['matched']:.1%}", result["passed"])


def between_windows(lab, name):
    phases = [json.loads(line) for line in lab.result(name)["stdout"].splitlines()]
    before, traced, after = (
        statistics.mean(each["launch_us"] for each in phases if each["phase"] == phase)
        for phase in ("before", "traced", "after")
    )
    measured = f"{before:.2f} us before, {traced:.2f} in a window, {after:.2f} after"
    yield Row("cost of a launch", "recovers after a window", measured, after - before < (traced - before) / 2)


def step_seconds(turns):
    return sum(seconds for _, seconds in turns) / sum(steps for steps, _ in turns)


def labelling_seconds(recording):
    """How much longer the labelled steps took than the usual step of their period of tracing, from the host's side."""
    names, periods = [], []
    for record in recording_file.read(recording, "Names", "Window", "Activity", "Labels"):
        if record.type == "Names":
            names += record.names
        elif record.type == "Window" and record.opens:
            periods.append(([], {}, set()))
        elif record.type == "Activity":
            periods[-1][0].extend(m.time for m in record.marks if names[m.name].startswith("Optimizer.step"))
            periods[-1][1].update((call.correlation, call.start) for call in record.calls)
        elif record.type == "Labels":
            periods[-1][2].update(call.correlation for call in record.calls)
    total = 0
    for marks, starts, labelled in periods:
        until = max((starts[each] for each in labelled if each in starts), default=0)
        steps = [(start < until, end - start) for start, end in zip(marks, marks[1:])]
        usual = statistics.median([length for slowed, length in steps if not slowed] or [0])
        slowed = [length for slowed, length in steps if slowed]
        # Medians, since a step may span the twin's turn.
        total += (statistics.median(slowed) - usual) * (len(slowed) + 1) if usual and slowed else 0
    return total / 1e9


def overhead(limit, lab, name):
    for number, result in enumerate(lab.result(name), 1):
        ours, twins = zip(*result["turns"])
        slowdown = step_seconds(ours) / step_seconds(twins) - 1
        pairs = [step_seconds([one]) / step_seconds([twin]) - 1 for one, twin in result["turns"]]
        low, middle, high = statistics.quantiles(pairs)
        error = statistics.stdev(pairs) / len(pairs) ** 0.5
        spread = f"standard error {error:.2%}; quartiles of {len(pairs)} pairs {low:+.2%} {middle:+.2%} {high:+.2%}"
        yield Row(f"{name} {number}", f"<={limit:.0%}", f"{slowdown:+.2%} ({spread})", slowdown <= limit)
        labelling = labelling_seconds(lab.file(f"{name}_{number - 1}", "gpuwhy"))
        yield Row("  labelling, in that", "<2 s", f"{labelling:.2f} s", labelling < 2)
        cores, megabytes = result["cpu_seconds"] / sum(seconds for _, seconds in ours), result["bytes"] / 1e6
        yield Row(
            "  gpuwhy's own use",
            "<20% of a core, 600 MB",
            f"{cores:.0%}, {megabytes:.0f} MB",
            cores < 0.2 and megabytes < 600,
        )


JUDGES = {
    "plain": plain,
    "planted": partial(explained, among=["divergence", "uncoalesced"]),
    "interrupted": interrupted,
    "side_by_side": side_by_side,
    "known": known,
    "naive": partial(explained, among=["unfused_attention", "misaligned_shapes"]),
    "fp32": partial(explained, first="no_tensor_cores"),
    "tiny_batch": partial(explained, first="launch_bound"),
    "slow_loader": partial(explained, first="input_stall"),
    "other_libraries": other_libraries,
    "server": server,
    "functors": functors,
    "unchanged": unchanged,
    "own_profiler": own_profiler,
    "own_tracer": own_tracer,
    "later_windows": later_windows,
    "cupti": cupti,
    "killed_sampler": killed_sampler,
    "in_turns": in_turns,
    "between_windows": between_windows,
    "ncu_naive": partial(against_ncu, "naive"),
    "ncu_fused": partial(against_ncu, "fused"),
    "overhead_fused": partial(overhead, 0.01),
    "overhead_tiny_batch": partial(overhead, 0.03),
    **payloads.JUDGES,
}


def judge(lab, name):
    try:
        yield from JUDGES.get(name, explained)(lab, name)
    except (OSError, ValueError, TypeError, subprocess.SubprocessError) as error:
        yield Row(name, "a result", f"none ({type(error).__name__}); see {lab.file(name, 'err')}", False)
