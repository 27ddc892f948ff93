"""shrink.py RECORDING SMALLER: cuts a labelled recording to its last labelled steps and a few timed ones.

This makes the fixtures in tests/data/jobs and tests/data/payloads. Only the first period of tracing of the first
process is kept.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

import recording_file  # noqa: E402
from harness import gpuwhy_json  # noqa: E402
from recording_file import record  # noqa: E402

LABELLED_STEPS, LEAST_STEPS = 1.6, 4.6
MOST_NS, MOST_LAUNCHES = 0.7e9, 6000  # of the timed steps, beyond the least
CAPTURES = 2


class Table:
    """Keeps only the entries that are asked for, and numbers them anew. `adapt` does that for those they point to."""

    def __init__(self, entries, adapt=lambda entry: None):
        self.entries, self.adapt, self.kept, self.numbers = entries, adapt, [], {0: 0}

    def __call__(self, number):
        if number not in self.numbers:
            self.adapt(self.entries[number - 1])
            self.kept.append(self.entries[number - 1])
            self.numbers[number] = len(self.kept)
        return self.numbers[number]


def renumber(item, **tables):
    for field, table in tables.items():
        setattr(item, field, table(getattr(item, field)))
    return item


def shrink(source):
    records = recording_file.read(source)
    closed = next(i for i, r in enumerate(records) if r.type == "Window" and r.process == 0 and not r.opens)

    def gathered(type, field):
        own = (r for r in records[:closed] if r.type == type and getattr(r, "process", 0) == 0)
        return [item for each in own for item in getattr(each, field, [])]

    work, calls, labels = gathered("Activity", "work"), gathered("Activity", "calls"), gathered("Labels", "calls")
    for activity in (each for each in records if each.type == "Activity"):
        for each, node in zip(activity.work, getattr(activity, "nodes", [])):
            each.node = node
    gpu = gpuwhy_json("report", source)["gpus"][0]
    step_ns = (gpu["window_ns"] + (gpu["overhead_ns"] or 0)) / gpu["steps"]
    launches = sum(kernel["calls"] for kernel in gpu["kernels"]) / gpu["steps"]
    labelled = {label.correlation for label in labels}
    own = sorted(each.start for each in work if each.correlation in labelled)
    start = own[max(len(own) - round(LABELLED_STEPS * launches) - 30, 0)]
    end = own[-1] + round(step_ns * max(LEAST_STEPS, min(MOST_NS / step_ns, MOST_LAUNCHES / launches)))
    whole = {each.correlation for each in work if each.start < start}
    work = [each for each in work if each.start < end and each.correlation not in whole]
    ran = {each.correlation for each in work}
    issued = [call.start for call in calls if call.correlation in ran]
    first, last = min(issued), max(issued)
    calls = [call for call in calls if first <= call.start <= last]
    made = {call.correlation for call in calls}
    captured = gathered("Labels", "captured")

    names = Table(gathered("Names", "names")[1:])
    inputs = Table(gathered("Labels", "inputs"))
    frames = Table(
        gathered("Labels", "frames"), lambda f: renumber(f, caller=frames, file=names, function=names, module=names)
    )
    operators = Table(
        gathered("Labels", "operators"), lambda o: renumber(o, parent=operators, name=names, inputs=inputs)
    )
    instructions, exchanges = Table(gathered("Payloads", "instructions")), Table(gathered("Payloads", "exchanges"))
    purpose = {"instruction": instructions, "exchange": exchanges}
    origin = {"frame": frames, "forward_frame": frames, "op": operators}
    activity = record(
        "Activity",
        work=[renumber(each, name=names) for each in work],
        calls=[renumber(each, name=names) for each in calls],
        marks=[renumber(each, name=names) for each in gathered("Activity", "marks") if first <= each.time <= last],
        turns=[renumber(each, **purpose) for each in gathered("Activity", "turns") if first <= each.time <= last],
        nodes=[renumber(each.node, **purpose) if hasattr(each, "node") else record("Node") for each in work],
    )
    kept_labels = record(
        "Labels",
        calls=[renumber(each, **origin) for each in labels if each.correlation in made],
        captured=[renumber(k, name=names, **origin) for k in captured if k.capture > captured[-1].capture - CAPTURES],
        samples=[renumber(each, frame=frames) for each in gathered("Labels", "samples") if first <= each.time <= end],
        frames=frames.kept,
        inputs=inputs.kept,
        operators=operators.kept,
    )
    records[0].time, records[0].keep_startup = first - 1, 1
    return [
        *(each for each in records if each.type in ("Start", "Device", "Note")),
        next(each for each in records if each.type == "Process"),
        record("Names", names=["", *names.kept]),
        record("Window", time=first - 1, opens=1),
        record(
            "Payloads",
            instructions=instructions.kept,
            exchanges=exchanges.kept,
            communicators=gathered("Payloads", "communicators"),
        ),
        activity,
        kept_labels,
        record("Window", time=end),
        *(r for r in records if r.type == "Burst" and r.spans and (r.untraced or start < r.spans[0].start < end)),
        *(r for r in records if r.type == "Telemetry" and start < r.time < end + 1e9),
        record("End", time=end),
    ]


if __name__ == "__main__":
    sys.setrecursionlimit(10_000)  # a stack may be 1,000 frames deep
    recording_file.write(Path(sys.argv[2]), shrink(Path(sys.argv[1])), level=19)
