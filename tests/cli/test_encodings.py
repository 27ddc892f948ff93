"""A file's byte-order mark tells its encoding, text that cannot be read says why, and any script lines up."""

import gzip

import pytest
from harness import gpuwhy
from logs import LOGS, report, telemetry, warned
from traces import repeat

CLEAN = (LOGS / "nvidia_smi.csv").read_text()
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def marked(text, encoding):
    return ("\ufeff" + text).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_marked_log_gives_the_clean_result_packed_or_joined(encoding):
    saved = marked(CLEAN, encoding)
    joined = marked(HEADER + "".join(ROWS[:2]), encoding) + marked(HEADER + "".join(ROWS[2:]), encoding)
    for log in (saved, gzip.compress(saved), joined):
        result = report(log)
        assert (telemetry(result), result["warnings"]) == (telemetry(report(CLEAN)), [])


@pytest.mark.parametrize("padding", ["", " "])
def test_a_character_of_two_units_survives_at_any_place_in_a_long_file(padding):
    name = "\U0001f680" * 10_000
    log = f"{padding}name,utilization.gpu\n{name},50\n"
    assert report(marked(log, "utf-16-le"))["gpus"] == report(log)["gpus"]


def test_utf16_appended_to_an_ascii_log_is_read():
    log = (HEADER + "".join(ROWS[:2])).encode() + marked(HEADER + "".join(ROWS[2:]), "utf-16-le")
    assert telemetry(report(log)) == telemetry(report(CLEAN))


def test_a_log_cut_inside_a_character_loses_only_its_last_row():
    result = report(marked(CLEAN + ROWS[0][:70], "utf-16-le")[:-1])
    assert telemetry(result) == telemetry(report(CLEAN)) and warned(result, "half written")


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE"])
def test_utf16_without_a_mark_is_refused_with_the_command_that_converts_it(encoding):
    assert f"iconv -f {encoding} -t UTF-8" in gpuwhy("report", "-", stdin=CLEAN.encode(encoding), status=2).stderr


def test_damaged_utf16_is_refused():
    log = marked(CLEAN, "utf-16-le") + b"\0\xd8" + ROWS[0].encode("utf-16-le")
    assert "iconv -c -f UTF-16LE" in gpuwhy("report", "-", stdin=log, status=2).stderr


def test_a_system_without_the_converter_says_so(tmp_path):
    (tmp_path / "gconv-modules").write_text("module UTF-16LE// INTERNAL absent 1\n")
    result = gpuwhy("report", "-", stdin=marked(CLEAN, "utf-16-le"), env={"GCONV_PATH": str(tmp_path)}, status=2)
    assert "gconv" in result.stderr and "save it as UTF-8" in result.stderr


def test_wide_and_accented_names_line_up_in_a_table(tmp_path):
    def table(*names):
        trace = repeat(lambda t: t.kernel(names[0], 900, 1).kernel(names[1], 500, 1))
        return gpuwhy("report", trace.save(tmp_path / "trace.json"), "--kernels").stdout.splitlines()

    rows = [line for line in table("訓練", "cafe\u0301") if line.startswith(("  訓練", "  cafe"))]
    in_ascii = {row.replace("訓練", "wide").replace("e\u0301", "e") for row in rows}
    assert len(rows) == 2 and in_ascii <= set(table("wide", "cafe"))
