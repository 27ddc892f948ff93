"""The report as CSV and Markdown, its MFU line, and where its page may be written."""

import csv
import html
import json
import re

import pytest
from harness import DATA, gpuwhy, gpuwhy_json
from small_job import HOSTILE, Work, fast_matmul, slow_matmul, write_job
from traces import H100

GPT2 = ["--parameters", "124439808", "--layers", "12", "--attention-width", "768", "--seq-len", "1024"]
AS_SHOWN = HOSTILE.replace("\n", " ").replace("\x1b", "\ufffd")


@pytest.fixture
def hostile(tmp_path):
    step = [Work(HOSTILE, 900, op=HOSTILE), slow_matmul()._replace(kernel="sgemm " + HOSTILE)]
    return write_job(tmp_path / "@team <b>.json", [step] * 3, gpu=H100 | {"name": HOSTILE})


@pytest.fixture
def steady(tmp_path):
    return write_job(tmp_path / "job.json", [[fast_matmul(1000)]] * 3)


def table(*args):
    return list(csv.DictReader(gpuwhy(*args, "--csv").stdout.splitlines()))


@pytest.mark.parametrize("path", ["../../examples/gpt2_naive.json.gz", "counters/h200_planted_kernels.gpuwhy"])
def test_the_csv_has_every_field_of_the_jsons_kernels(path):
    kernels = gpuwhy_json("report", DATA / path)["gpus"][0]["kernels"]
    rows = table("report", DATA / path)
    assert len(rows) == len(kernels) > 0
    for row, kernel in zip(rows, kernels):
        as_json = {key: row[key] if isinstance(kernel[key], str) else json.loads(row[key] or "null") for key in kernel}
        assert as_json == kernel


def test_new_csv_columns_follow_the_released_ones():
    released = (DATA / "outputs_0.1.0/csv").read_text().splitlines()[0]
    assert gpuwhy("demo", "--csv").stdout.startswith(released + ",")


def test_no_csv_cell_is_a_formula_under_either_separator(hostile):
    assert "'" + AS_SHOWN.replace(";+", ";'+") in [row["name"] for row in table("report", hostile)]
    lines = gpuwhy("report", hostile, "--csv").stdout.splitlines()
    assert len(lines) == 3
    for separator in ",;":
        for row in csv.reader(lines, delimiter=separator):
            assert not any(re.match(r"\s*[=+\-@]", cell) for cell in row)


@pytest.mark.parametrize("command", ["report", "diff"])
def test_markdown_keeps_an_inputs_text_as_text(command, hostile, steady):
    inputs = [hostile, steady] if command == "diff" else [hostile]
    text = gpuwhy(command, *inputs, "--gpu", "h100-sxm", "--markdown").stdout
    assert "|`*[a](b)@team" in html.unescape(re.sub(r"\\(.)", r"\1", text.replace("&#8288;", "")))
    assert set(re.findall("<[^>]*>", text)) <= {"<details>", "<summary>", "</summary>", "</details>"}
    assert not re.search(r"(?<!\\)[`\[]|@\w|\x1b", text)
    for block in text.split("\n\n"):
        assert not block.startswith("|") or len({line.count("|") for line in block.splitlines()}) == 1


def test_markdown_has_the_verdict_the_ledger_and_the_fixes():
    text = gpuwhy("demo", "--markdown").stdout
    assert text.startswith("### NVIDIA H200")
    assert "| memory-bound |" in text
    assert "Pad the size of 50257 to 50304" in text


def test_two_forms_cannot_share_stdout():
    assert "choose one" in gpuwhy("demo", "--csv", "--json", status=2).stderr


@pytest.mark.parametrize("command", ["report", "diff"])
def test_a_page_never_replaces_a_trace(command, steady):
    before = steady.read_bytes()
    inputs = [steady, steady] if command == "diff" else [steady]
    assert "would replace" in gpuwhy(command, "--html", steady, *inputs, status=2).stderr
    assert steady.read_bytes() == before


def test_a_page_replaces_an_earlier_one_and_needs_a_folder(steady, tmp_path):
    for _ in range(2):
        gpuwhy("report", steady, "--html", tmp_path / "page")
    assert "writable folder" in gpuwhy("report", steady, "--html", tmp_path / "no/page.html", status=2).stderr


def test_mfu_in_a_report_is_that_of_the_calculator(steady):
    rate = gpuwhy_json("report", steady, *GPT2, "--tokens-per-step", 2048, "--gpus", 8)["gpus"][0]["throughput"]
    assert rate["tokens_per_second"] == pytest.approx(256_000)
    assert rate["mfu"] == pytest.approx(
        gpuwhy_json("mfu", *GPT2, "--tokens-per-second", 256_000, "--gpu", "h100-sxm")["mfu"]
    )


def test_util_activity_and_mfu_share_a_line():
    text = gpuwhy("demo", *GPT2, "--tokens-per-step", 16384).stdout
    assert re.search(r"^GPU-Util 96% · SM activity \d+% \(estimated\) · MFU 9\.\d%", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("job", "flags", "warning"),
    [
        ({}, ["--tokens-per-step", 16384], "over 100%"),
        ({}, [], "needs --tokens-per-step"),
        ({"marked": False}, ["--tokens-per-step", 8], "need steps"),
        ({"gpu": H100 | {"name": "Mystery 9000"}}, ["--tokens-per-step", 8], "needs the GPU's peak"),
    ],
)
def test_an_mfu_that_cannot_be_known_is_withheld_with_the_reason(job, flags, warning, tmp_path):
    report = gpuwhy_json("report", write_job(tmp_path / "job.json", [[fast_matmul()]], **job), *GPT2, *flags)
    assert (report["gpus"][0]["throughput"] or {}).get("mfu") is None
    assert any(warning in text for text in report["warnings"])
