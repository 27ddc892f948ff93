"""The terminal, Markdown and the page show one layout, and the JSON says in a word what they conclude."""

import html
import json
import re

import pytest
from harness import DATA, ROOT, gpuwhy, gpuwhy_json, page_data
from logs import report as log_report
from logs import table
from small_job import Work, fast_matmul, slow_matmul, write_job

pytest_plugins = ["browser"]

NAIVE = ROOT / "examples/gpt2_naive.json.gz"
FUSED = DATA / "counters/h200_gpt2_fused"
LOGS = [DATA / "h200_known/nvml_gpm.csv", DATA / "logs/dcgm_4.9.prom"]
CASES = {
    "trace": ([NAIVE, "--tokens-per-step", 16384], "plan throughput figures ledger where kernels findings evidence"),
    "ranks": (["ranks"], "plan figures ledger where ranks kernels findings evidence"),
    "collectives": (
        [DATA / "faults/folder_two_cycles_per_rank"],
        "plan figures ledger where ranks collectives kernels findings evidence",
    ),
    "counters": (
        [f"{FUSED}.gpuwhy", "--baseline", f"{FUSED}_ncu.csv.gz"],
        "plan figures ledger where activity kernels telemetry findings evidence",
    ),
    "layers": (
        [NAIVE, "--baseline", DATA / "h100_bench/transformer.json"],
        "plan figures ledger where layer kernels findings evidence",
    ),
    "logs": ([*LOGS, "--price-per-hour", 3], "load cost findings evidence"),
    "xids": ([DATA / "xid/dmesg.log"], "errors evidence"),
}


def squeezed(text):
    return re.sub(r"\s", "", text).lower()


def phrases(section):
    """What every form must say of a section. A screen may leave out a workload, and slight lines of the ledger."""
    for block in section["blocks"]:
        ((kind, content),) = block.items()
        if kind == "table":
            titles = [column["title"] for column in content["columns"]]
            for cells in [titles, *(row["cells"] for row in content["rows"])]:
                yield from (cell for title, cell in zip(titles, cells) if title != "workload")
        elif kind == "ledger":
            yield from (bar["time"] for bar in content if bar["share"] != "<1%")
        elif kind == "ranked":
            yield from (each[key] for each in content[:3] for key in ("saving", "detail", "about", "caveat"))
            yield from (each["title"][:60] for each in content[:3])  # a screen has the saving after the first line
        elif kind == "facts":
            yield from (text for fact in content[:12] for text in (fact["label"], *fact["lines"]))
        elif kind == "figures":
            yield from (text for figure in content for text in figure)
        else:
            yield content


@pytest.mark.parametrize("case", CASES)
def test_every_form_has_the_same_sections(case, visit, tmp_path):
    arguments, expected = CASES[case]
    (tmp_path / "ranks").mkdir()
    for rank in (0, 1):
        write_job(tmp_path / f"ranks/{rank}.json", [[slow_matmul(4000 + 100 * rank)]] * 3, rank=rank)
    terminal = gpuwhy("report", *arguments, "--kernels", cwd=tmp_path).stdout
    markdown = gpuwhy("report", *arguments, "--markdown", "--html", "page.html", cwd=tmp_path).stdout
    data = page_data(tmp_path / "page.html")
    assert [section["id"] for section in data["sections"]] == expected.split()
    titles = re.findall(r"^(?:#### |<details><summary>)([^(<\n]*\w)", markdown, re.MULTILINE)
    assert titles == [section["title"] for section in data["sections"] if section["title"]]

    forms = {
        "terminal": squeezed(terminal),
        "markdown": squeezed(html.unescape(re.sub(r"\\(.)", r"\1", markdown.replace("&#8288;", "")))),
        "page": squeezed(visit(tmp_path / "page.html").inner_text("main")),
    }
    for form, text in forms.items():
        assert squeezed(data["subject"]) in text and squeezed(data["verdict"]) in text, form
        for section in data["sections"]:
            if section["id"] == "kernels":  # each form lists as many as it has room for
                assert squeezed(data["gpus"][data["first_gpu"]]["kernels"][0]["short_name"]) in text, form
            elif form != "terminal" or (section["id"] != "figures" and section["title"] != "Causes"):
                assert [phrase for phrase in phrases(section) if squeezed(phrase) not in text] == [], form


def test_the_ledger_has_one_order(visit, tmp_path):
    terminal = gpuwhy("demo", "--html", tmp_path / "page.html").stdout
    shown = visit(tmp_path / "page.html").locator("#ledger td.left").all_inner_texts()[:5]
    assert shown == ["useful math", "inefficient kernels", "memory-bound", "launch gaps", "empty SMs"]
    for text in (terminal, gpuwhy("demo", "--markdown").stdout):
        assert re.findall(r"^[ |] ([\w -]+?) [ |]", text, re.MULTILINE)[text.startswith("#") :][:5] == shown


def test_a_gpu_that_no_table_lists_can_be_shown(visit, tmp_path):
    gpuwhy("report", NAIVE, LOGS[0], "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    page.get_by_label("GPU shown").select_option(index=1)
    assert "Power" in page.locator("h2").all_inner_texts()
    assert page.locator("#ledger").count() == 0


@pytest.mark.parametrize(
    ("work", "verdict", "words"),
    [
        (fast_matmul(200), "healthy", "This job is healthy"),
        (slow_matmul(), "fixable", "Fix first"),
        (Work("my_kernel", 900, op="my_op"), "unknown", "too little is known"),
        (fast_matmul(450), "inefficient", "The largest loss is inefficient kernels"),
    ],
)
def test_the_verdict_on_a_trace_is_what_the_terminal_says(work, verdict, words, tmp_path):
    job = write_job(tmp_path / "job.json", [[work]] * 3)
    assert gpuwhy_json("report", job)["verdict"] == verdict
    assert words in gpuwhy("report", job).stdout


def test_a_job_whose_gpu_had_errors_is_not_healthy(tmp_path):
    inputs = [write_job(tmp_path / "job.json", [[fast_matmul(200)]] * 3), DATA / "xid/dmesg.log"]
    assert gpuwhy_json("report", *inputs)["verdict"] == "faulty"
    assert "job is healthy" not in gpuwhy("report", *inputs).stdout


@pytest.mark.parametrize(
    ("xid", "verdict"), [(79, "faulty"), (13, "errors"), (None, "no_errors")], ids=["hardware", "application", "none"]
)
def test_the_verdict_on_a_kernel_log_is_that_of_its_errors(xid, verdict):
    text = "[    0.000000] Linux version 6.1.0\n[    5.100000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54\n"
    error = f"[   12.500000] NVRM: Xid (PCI:0000:9b:00): {xid}, pid=1, name=python\n" if xid else ""
    assert log_report(text + error)["verdict"] == verdict


@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        ("0,0,0,0,10,80000", "idle"),
        ("100,0.95,0.1,0.3,10,80000", "inefficient"),
        ("100,0.95,0.7,0.3,10,80000", "healthy"),
        ("100,0.95,0.7,0.3,79900,80000", "fixable"),
    ],
)
def test_the_verdict_on_a_log_is_its_load_but_never_healthy_with_a_finding(row, verdict):
    header = "gpu_util,SMACT,TENSO,DRAMA,memory.used [MiB],memory.total [MiB]"
    assert log_report(table(header, *[row] * 20))["verdict"] == verdict


def test_gpus_in_different_states_are_mixed():
    assert log_report("index,utilization.gpu [%]\n0,0\n1,100\n")["verdict"] == "mixed"


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*(keys_of(item) for key, item in value.items() if key != "parameters"))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_the_docs_name_every_key_of_the_json():
    named = set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", (ROOT / "docs/report.md").read_text()))))
    snapshots = "".join(path.read_text() for path in (ROOT / "tests/snapshots").iterdir())
    reports = re.findall(r"^\$ gpuwhy report .*--json\n(\{\n(?: .*\n)*\})", snapshots, re.MULTILINE)
    assert len(reports) > 50
    assert keys_of([json.loads(text) for text in reports]) - named == set()
