"""The views of where the time goes, on traces with stacks. Recordings take the same path from their sites on."""

import csv
import io
import json
from contextlib import contextmanager

import pytest
from harness import DATA, gpuwhy, gpuwhy_json
from pytest import approx
from traces import POINTWISE, repeat, tensor

pytest_plugins = ["browser"]

HOSTILE = "=1+</script><img src=x onerror=alert(1)>\x1b[2J"
MATMUL_FLOPS = 2 * 8448 * 8192 * 8192
LIBRARY = "/env/lib/python3.12/site-packages/transformers/modeling.py"


@contextmanager
def inside(trace, *names, category="python_function"):
    start = trace.host
    trace.host += len(names)
    yield
    for depth, name in enumerate(names):
        trace.add(category, name, start + depth, trace.host + len(names) - 2 * depth - start)
    trace.host += len(names) + 1


def job(path, file="/home/ada/train.py", module="Attention", shift=0, matmul_us=1600):
    def step(trace):
        with inside(trace, f"{file}({10 + shift}): main"):
            loader = "torch/utils/data/dataloader.py(700): __next__", f"{file}({3 + shift}): __getitem__"
            with inside(trace, "load", category="user_annotation"), inside(trace, *loader):
                trace.pause(6000)
            with inside(trace, "model", category="user_annotation"):
                for layer in range(2):
                    with inside(trace, f"nn.Module: {module}_{layer}", f"{LIBRARY}(214): forward"):
                        with inside(trace, f"nn.Module: Linear_{layer}", "torch/nn/modules/linear.py(9): forward"):
                            trace.matmul(length=matmul_us)
                        trace.op("aten::relu", [tensor(8192, 8192)], (POINTWISE, 100))
            with inside(trace, f"{file}({30 + shift}): log"):
                trace.kernel("mystery", 500).sync()

    return repeat(step).save(path)


@pytest.fixture
def trace(tmp_path):
    return job(tmp_path / "trace.json")


def groups(trace, by, *flags):
    gpu = gpuwhy_json("report", trace, "--by", by, *flags)["gpus"][0]
    assert gpu["by"] == by
    return {group["name"]: group for group in gpu["groups"]}


def test_sites_have_the_users_line_and_add_up(trace):
    gpu = gpuwhy_json("report", trace)["gpus"][0]
    sites = {site["module"]: site for site in reversed(gpu["sites"])}
    assert sites["Linear"] == {
        **{"file": "/home/ada/train.py", "line": 10, "function": "main", "module": "Linear", "pass": "forward"},
        **{"instances": 2, "library_file": LIBRARY, "library_line": 214, "library_function": "forward"},
        **{"library_module": "Attention", "time_ns": 6 * 1_600_000, "idle_ns": approx(0, abs=2e4), "uncounted_ns": 0},
        **{"flops": 6 * MATMUL_FLOPS, "bytes": 6 * 2 * (2 * 8448 + 8192) * 8192, "share_of_peak": approx(0.716, 1e-2)},
    }
    assert (sites["DataLoader"]["line"], sites["DataLoader"]["idle_ns"]) == (10, approx(3 * 6e6, rel=0.02))
    assert [sites[None][key] for key in ("line", "flops", "uncounted_ns", "share_of_peak")] == [30, None, 15e5, None]
    ledger = gpu["ledger_ns"]
    assert sum(site["idle_ns"] for site in gpu["sites"]) == approx(ledger["host_stall"] + ledger["launch_gaps"], abs=9)
    for table in ("sites", "categories"):
        assert sum(row["time_ns"] for row in gpu[table]) == sum(kernel["time_ns"] for kernel in gpu["kernels"])


def test_the_report_names_a_librarys_module_and_the_line_that_called_it(trace):
    text = " ".join(gpuwhy("report", trace).stdout.split())
    assert "DataLoader train.py:10 6.0" in text
    assert "Attention ×2 modeling.py:214, from train.py:10 3.40 ms" in text
    assert "Kernel time: matmul 82% · unknown 13% · elementwise 5%" in text


@pytest.mark.parametrize(
    ("by", "expected_us"),
    [
        ("module", {"Linear": 3200, "Attention": 200, None: 500, "DataLoader": 0}),
        ("operator", {"aten::mm": 3200, "aten::relu": 200, "mystery": 500}),
        ("pass", {"forward": 3400, None: 500}),
        ("range", {"model": 3400, None: 500, "load": 0}),
        ("category", {"matmul": 3200, "elementwise": 200, "unknown": 500}),
    ],
)
def test_each_grouping_shares_out_all_the_time(trace, by, expected_us):
    assert {name: group["time_ns"] / 3000 for name, group in groups(trace, by).items()} == expected_us


def test_a_range_has_the_idle_time_inside_it(trace):
    assert groups(trace, "range")["load"]["idle_ns"] == approx(3 * 6e6, rel=0.02)


def test_waiting_for_a_batch_is_in_no_pass(tmp_path):
    def step(trace):
        with inside(trace, "train.py(3): load"):
            trace.pause(6000)
        with inside(trace, "train.py(9): model"):
            trace.matmul().sync()

    passes = groups(repeat(step).save(tmp_path / "trace.json"), "pass")
    assert passes[None]["idle_ns"] == approx(3 * 6e6, rel=0.02) and passes["forward"]["idle_ns"] < 3e5


def test_a_range_without_kernels_shows_where_the_gpu_waited(trace):
    assert "DataLoader train.py:10 6.0" in " ".join(gpuwhy("report", trace, "--range", "load").stdout.split())


def test_csv_has_the_groups(trace):
    rows = list(csv.DictReader(io.StringIO(gpuwhy("report", trace, "--csv", "--by", "line").stdout)))
    found = [(row["line"], row["library_line"], row["time_ns"], row["flops"] != "") for row in rows]
    assert found[:3] == [("10", "", "0", False), ("10", "214", "10200000", True), ("30", "", "1500000", False)]


def test_a_range_narrows_the_whole_report(trace):
    report = gpuwhy_json("report", trace, "--range", "model")
    gpu = report["gpus"][0]
    assert (report["range"], gpu["steps"], gpu["window_ns"]) == ("model", 3, approx(3 * 3.4e6, rel=0.01))
    assert "mystery" not in [kernel["name"] for kernel in gpu["kernels"]] and gpu["ledger_ns"]["host_stall"] == 0
    waiting = gpuwhy_json("report", trace, "--range", "load")["gpus"][0]
    assert waiting["ledger_ns"]["host_stall"] == waiting["window_ns"] == approx(3 * 6e6, rel=0.01)
    assert '3 ranges of "model", each 3.4' in gpuwhy("report", trace, "--range", "model").stdout


def test_a_view_that_cannot_be_had_says_why(trace):
    assert "it has: load, model" in gpuwhy("report", trace, "--range", "forward", status=2).stderr
    assert "use one of line, module" in gpuwhy("report", trace, "--by", "file", status=2).stderr
    assert "with_stack=True" in gpuwhy("demo", "--by", "line").stderr
    assert "--range was not applied" in gpuwhy("report", DATA / "h200_known/nvml_gpm.csv", "--range", "x").stderr


def test_categories_are_known_where_the_work_is_not(tmp_path):
    gpu = repeat(lambda trace: trace.kernel("ampere_sgemm_128x64_nn", 900).kernel("softmax_warp", 100)).report(tmp_path)
    found = [(each["name"], each["time_ns"], each["flops"]) for each in gpu["gpus"][0]["categories"]]
    assert found == [("matmul", 2_700_000, None), ("softmax", 300_000, None)] and gpu["gpus"][0]["sites"] == []


def test_diff_follows_a_line_that_an_edit_moved(trace, tmp_path):
    after = job(tmp_path / "after.json", file="/other/checkout/train.py", shift=5, matmul_us=1200)
    moved, *others = gpuwhy_json("diff", trace, after)["sites"]
    assert (moved["name"], moved["line"], moved["time_ns"]) == ("Attention", 15, {"before": 34e5, "after": 26e5})
    assert all(site["time_ns"]["before"] == site["time_ns"]["after"] for site in others)
    assert "train.py:15 Attention" in gpuwhy("diff", trace, after).stdout


def events_of(source, folder, *flags):
    gpuwhy("report", source, "--perfetto", folder / "timeline.json", *flags)
    return json.loads((folder / "timeline.json").read_text())["traceEvents"]


def test_the_timeline_has_kernels_idle_time_steps_and_ranges(trace, tmp_path):
    events = events_of(trace, tmp_path)
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    on = lambda track: [event for event in events if event["ph"] == "X" and tracks[event["tid"]].startswith(track)]  # noqa: E731
    assert (len(on("Steps")), len(on("Stream"))) == (3, 15) and min(event["ts"] for event in events) == 0
    assert on("Stream")[0]["dur"] == 1600
    assert (
        on("Stream")[0]["args"].items() >= {"line": "train.py:10", "module": "Linear_0", "flops": MATMUL_FLOPS}.items()
    )
    assert {event["name"] for event in on("Idle") if event["dur"] > 5000} == {"idle at train.py:10"}
    assert {"load", "model"} <= {event["name"] for event in on("Host")}
    rates = [event["args"]["value"] for event in events if event["name"] == "Math from shapes, TFLOP/s"]
    assert max(rates) == approx(MATMUL_FLOPS / 1600e6, abs=0.1)


def test_the_timeline_of_a_recording_has_its_counters(tmp_path):
    events = events_of(DATA / "counters/h200_gpt2_fused.gpuwhy", tmp_path)
    highest = {}
    for event in filter(lambda event: event["ph"] == "C", events):
        highest[event["name"]] = max(highest.get(event["name"], 0), event["args"]["value"])
    assert 60 < highest["Tensor activity, %"] <= 100 and 3000 < highest["Memory traffic, GB/s"] < 4900
    assert 400 < highest["Power, W"] < 750


def test_the_timeline_replaces_only_its_own_kind(trace, tmp_path):
    assert events_of(trace, tmp_path) == events_of(trace, tmp_path)
    before = trace.read_bytes()
    assert "would replace" in gpuwhy("report", trace, "--perfetto", trace, status=2).stderr
    assert trace.read_bytes() == before
    assert "ui.perfetto.dev" in gpuwhy("report", tmp_path / "timeline.json", status=2).stderr


def test_the_flame_graph_shows_time_by_stack_and_zooms(trace, visit, tmp_path):
    gpuwhy("report", trace, "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    box = lambda text: page.locator(".flame").get_by_role("button", name=text, exact=True)  # noqa: E731
    width = lambda text: box(text).first.bounding_box()["width"]  # noqa: E731
    assert width("aten::mm") / width("all") == approx(3200 / 9950, abs=0.01)
    assert width("DataLoader") / width("all") == approx(6000 / 9950, abs=0.01)
    assert (
        box("aten::mm").bounding_box()["y"] > box("Linear").bounding_box()["y"] > box("Attention").bounding_box()["y"]
    )
    tones = [
        box(text).get_attribute("class").split()[0] for text in ("aten::mm", "aten::relu", "mystery", "DataLoader")
    ]
    assert tones == ["band3", "band0", "unknown", "idle"]
    box("aten::mm").dispatch_event("pointermove")
    assert "math at 72% of peak" in page.text_content("#tooltip")
    box("Attention").click()
    assert width("Attention") == width("all") and box("DataLoader").count() == 0
    box("all").click()
    assert box("DataLoader").count() == 1


def test_file_and_module_names_stay_text(visit, tmp_path):
    name = HOSTILE.replace("/", "")
    trace = job(tmp_path / "trace.json", file=f"/home/{name}.py", module=HOSTILE)
    for flags in ([], ["--by", "line"], ["--markdown"]):
        assert "\x1b" not in gpuwhy("report", trace, *flags).stdout + gpuwhy("diff", trace, trace).stdout
    rows = list(csv.reader(io.StringIO(gpuwhy("report", trace, "--csv", "--by", "module").stdout)))
    assert not any(cell.startswith("=") for row in rows for cell in row) and any("'=1+" in row[4] for row in rows)
    gpuwhy("report", trace, "--html", tmp_path / "report.html")
    gpuwhy("diff", trace, trace, "--html", tmp_path / "diff.html")
    for file, part in (("diff.html", "#sites"), ("report.html", ".flame")):
        page = visit(tmp_path / file)
        assert "</script><img" in page.inner_text(part) and "=1+<script><img" in page.inner_text(part)
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    page.locator(".flame .module").last.dispatch_event("pointermove")
    assert page.locator("img").count() == 0 and page.locator("#tooltip b").count() == 1
