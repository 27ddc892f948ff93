"""The pages, driven in a browser. The `visit` fixture fails any test whose page logs an error or makes a request."""

import json
import re

import pytest
from harness import DATA, gpuwhy, gpuwhy_json, page_data
from small_job import HOSTILE, Work, fast_matmul, slow_matmul, write_job
from traces import H100

pytest_plugins = ["browser"]

ROWS = "#kernels tbody tr"
# How much of the timeline's ledger lane is drawn at full strength.
SOLID_SHARE = """() => {
  const canvas = document.querySelector('#timeline canvas');
  const pixels = canvas.getContext('2d').getImageData(0, 100, canvas.width, 1).data;
  return pixels.filter((value, i) => i % 4 === 3 && value > 128).length / canvas.width;
}"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.html"
    return path, gpuwhy_json("demo", "--html", path)


@pytest.fixture
def page_of(visit, tmp_path):
    def make(*args):
        gpuwhy(*args, "--html", tmp_path / "page.html")
        page = visit(tmp_path / "page.html")
        assert not re.search(r"\b(NaN|undefined|null|Infinity)\b", page.inner_text("main"))
        return page

    return make


def column(page, title):
    place = page.locator("#kernels th").all_inner_texts().index(title)
    return page.locator(f"{ROWS} td:nth-child({place + 1})").all_inner_texts()


def wait_for_range(page, start):
    page.locator("#range", has_text=re.compile("^" + start)).wait_for()


def test_the_verdict_the_plan_and_the_ledger_come_first(visit, demo):
    page = visit(demo[0])
    assert "useful math is 10% of peak" in page.inner_text("h1")
    assert page.locator("nav a").all_inner_texts() == [
        "Plan",
        "Ledger",
        "Findings",
        "Where",
        "Timeline",
        "Roofline",
        "Kernels",
    ]
    assert page.locator("#plan .summary").all_inner_texts() == [each["fix"] for each in demo[1]["plan"]]
    assert page.locator("#findings .summary").all_inner_texts() == [each["summary"] for each in demo[1]["findings"]]
    with_work = [kernel for kernel in demo[1]["gpus"][0]["kernels"] if kernel["tflops"] or kernel["gbps"]]
    assert page.locator("#roofline .point").count() == sum(kernel["category"] != "transfer" for kernel in with_work)


def test_a_finding_highlights_its_kernels_everywhere(visit, demo):
    page = visit(demo[0])
    report = demo[1]
    finding = next(each for each in report["findings"] if each["id"] == "misaligned_shapes")
    gpu = report["gpus"][0]
    kernels = [gpu["kernels"][row] for row in finding["kernels"]]
    page.get_by_role("button", name=finding["summary"]).press("Enter")
    assert page.locator(f"{ROWS}.marked td.name").all_inner_texts() == [kernel["short_name"] for kernel in kernels]
    assert page.locator("#roofline .point:not(.faded)").count() == len(kernels)
    assert page.inner_text("#detail h3") == kernels[0]["short_name"]
    share = sum(kernel["time_ns"] for kernel in kernels) / gpu["window_ns"]
    assert page.evaluate(SOLID_SHARE) == pytest.approx(share, abs=0.01)
    page.keyboard.press("Escape")
    assert page.locator(".marked, .faded").count() == 0
    assert page.evaluate(SOLID_SHARE) > 0.9


def test_a_change_of_the_plan_highlights_the_kernels_that_it_shortens(visit, demo):
    page = visit(demo[0])
    page.get_by_role("button", name="Pad the size").press("Enter")
    marked = page.locator(f"{ROWS}.marked td.name").all_inner_texts()
    assert len(marked) == 3 and all("align1" in name for name in marked)


def test_the_kernel_table_sorts_and_searches(visit, demo):
    page = visit(demo[0])
    kernels = demo[1]["gpus"][0]["kernels"]
    rates = sorted(kernel["gbps"] for kernel in kernels if kernel["gbps"] is not None)
    for expected in (rates[-1], rates[0]):
        page.get_by_role("button", name="GB/s").click()
        assert float(column(page, "GB/s")[0]) == pytest.approx(expected, rel=0.01, abs=0.001)
    page.get_by_label("Search kernels").fill("WARP softmax")
    assert sorted(column(page, "Kernel")) == ["softmax_warp_backward", "softmax_warp_forward"]
    page.get_by_label("Search kernels").fill("")
    page.get_by_role("button", name="Show more").click()
    assert page.locator(ROWS).count() == len(kernels)


def test_the_timeline_zooms_pans_and_picks(page_of, tmp_path):
    steps = [[Work("early", 5000), Work("late", 5000)]] * 4
    page = page_of("report", write_job(tmp_path / "job.json", steps))
    canvas = page.locator("#timeline canvas")
    wait_for_range(page, "40.0 ms of 40.0 ms")
    canvas.press("+")
    wait_for_range(page, "20.0 ms of 40.0 ms, from 10.0 ms")
    canvas.press("ArrowRight")
    wait_for_range(page, "20.0 ms of 40.0 ms, from 14.0 ms")
    canvas.press("Enter")
    assert page.inner_text(f"{ROWS}.marked td.name") == "early"

    box = canvas.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 80)
    assert page.inner_text("#tooltip").startswith("late")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.1, box["y"] + 80)
    page.mouse.up()
    wait_for_range(page, "20.0 ms of 40.0 ms, from 20.0 ms")
    canvas.click(position={"x": 20, "y": 25})  # on the third step
    wait_for_range(page, "10.0 ms of 40.0 ms, from 20.0 ms")
    page.mouse.wheel(0, -100)
    wait_for_range(page, "6.59 ms")
    page.get_by_role("button", name="Reset").click()
    wait_for_range(page, "40.0 ms")


def test_the_roofline_works_by_keyboard_and_the_theme_follows_the_reader(visit, demo):
    page = visit(demo[0])
    for _ in range(2):
        page.locator("#roofline .plot").press("ArrowRight")
    assert page.inner_text("#detail h3") == demo[1]["gpus"][0]["kernels"][1]["short_name"]
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name="Light theme").wait_for()
    assert page.evaluate(background) != light
    page.get_by_role("button", name="Light theme").click()
    assert page.evaluate(background) == light


def test_ranks_stand_side_by_side_and_each_can_be_shown(page_of, tmp_path):
    ranks = [write_job(tmp_path / f"{n}.json", [[Work(f"only_{n}", 1000 + 1000 * n)]] * 3, rank=n) for n in (0, 1)]
    page = page_of("report", *ranks)
    assert page.locator("#ranks .stack").count() == 2
    for rank in (0, 1):
        page.get_by_role("button", name=f"rank {rank}").press("Enter")
        assert column(page, "Kernel") == [f"only_{rank}"]
        assert f"3 steps of {rank + 1}.00 ms" in page.inner_text(".hero")


def test_an_unknown_gpu_gets_no_roofs(page_of, tmp_path):
    job = write_job(tmp_path / "job.json", [[fast_matmul()]] * 3, gpu=H100 | {"name": "Mystery 9000"})
    page = page_of("report", job)
    assert (page.locator(".roof").count(), page.locator(".point").count()) == (0, 1)
    assert "--peak-tflops" in page.inner_text("#roofline")


@pytest.mark.parametrize("command", ["report", "diff"])
def test_an_inputs_text_stays_text(command, page_of, tmp_path):
    step = [Work(HOSTILE, 900, op=HOSTILE), slow_matmul()._replace(kernel="sgemm " + HOSTILE)]
    job = write_job(tmp_path / "<!--<script>.json", [step] * 3, gpu=H100 | {"name": HOSTILE})
    page = page_of(command, *[job] * (2 if command == "diff" else 1), "--gpu", "h100-sxm")
    page.locator(ROWS).first.click()
    assert "</script><img" in page.inner_text("main")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title().endswith("gpuwhy")


def test_a_log_gets_charts_and_its_errors(page_of, tmp_path):
    header = "timestamp, index, name, utilization.gpu [%], power.draw [W], power.limit [W]\n"
    rows = [f"2025/03/01 10:00:{n:02}.000, 0, NVIDIA H200, 100 %, {130 + n} W, 700 W\n" for n in range(60)]
    (tmp_path / "smi.csv").write_text(header + "".join(rows))
    (tmp_path / "dmesg.log").write_text("[ 12.5] NVRM: Xid (PCI:0000:9b:00): 79, pid=1, GPU has fallen off the bus.\n")
    page = page_of("report", tmp_path / "smi.csv", tmp_path / "dmesg.log")
    assert page.locator("h2").all_inner_texts()[-2:] == ["Load", "Power"]
    assert page.locator("#timeline, #ledger, #kernels").count() == 0
    assert "0000:9b:00" in page.inner_text("table")


def test_a_kernel_log_alone_leads_with_its_gravest_error(page_of):
    page = page_of("report", DATA / "xid/journal.log")
    assert "Xid 79" in page.inner_text("h1")
    assert "0000:9b:00" in page.inner_text("table")


def test_a_counter_file_gets_a_roofline_and_no_timeline(page_of):
    page = page_of("report", DATA / "counters/h200_gpt2_fused_ncu.csv.gz")
    assert page.locator("#roofline .point").count() > 0
    assert page.locator("#timeline").count() == 0


def test_the_diff_page_shows_the_fix_and_its_saving(page_of, tmp_path):
    before = write_job(tmp_path / "a.json", [[slow_matmul(4000)]] * 3)
    page = page_of("diff", before, write_job(tmp_path / "b.json", [[fast_matmul(300)]] * 3))
    assert "faster" in page.inner_text("h1")
    assert re.match(r"gone.*3\.70 ms", page.locator("#findings tbody tr").first.inner_text(), re.DOTALL)
    page.get_by_label("Search kernels").fill("nvjet")
    assert column(page, "Change") == ["+298 µs"]


def test_a_very_long_run_is_summed_to_fit_and_loses_no_time(visit, tmp_path):
    kernels = [
        {"ph": "X", "cat": "kernel", "name": f"k{n * n % 7919}" + "x" * 100, "pid": 0, "tid": 7, "ts": 10 * n, "dur": 7}
        for n in range(80_000)
    ]
    (tmp_path / "long.json").write_text(json.dumps({"traceEvents": kernels}))
    path = tmp_path / "long.html"
    gpu = gpuwhy_json("report", tmp_path / "long.json", "--html", path)["gpus"][0]
    shown = page_data(path)["gpus"][0]
    assert path.stat().st_size < 5e6
    assert shown["timeline"]["groups"]
    assert sum(shown["timeline"]["lengths"]) == gpu["window_ns"]
    assert len(shown["kernels"]) + shown["omitted_kernels"] == len(gpu["kernels"])
    page = visit(path)
    assert "summed" in page.inner_text("#timeline")
    assert "left out" in page.inner_text("#kernels")
