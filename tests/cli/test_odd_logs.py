"""Logs whose cells, dies or series are easy to put in the wrong place."""

import json
import random

import pytest
from harness import SANITIZED, gpuwhy
from logs import column, fault, report, telemetry, warned
from pytest import approx

CELLS = {
    "timestamp": ["2026/03/09 10:00:00.000", "2026/03/09 10:00:00.004", "2026/03/09 10:00:10.000"],
    "index": ["0", "1", "0"],
    "name": ["NVIDIA GeForce RTX 4090", "Tesla T4", "NVIDIA GeForce RTX 4090"],
    "power.draw [W]": ["288.10 W", "[Not Supported]", "301.00 W"],
    "temperature.gpu": ["61", "58", "63"],
    "clocks_event_reasons.sw_thermal_slowdown": ["Not Active", "Active", "Not Active"],
    "utilization.gpu [%]": ["97 %", "5 %", "91 %"],
    "memory.used [MiB]": ["20000 MiB", "3 MiB", "20100 MiB"],
}


def lined_up(rows, gap="  ", pad=str.ljust):
    widths = [max(map(len, cells)) for cells in zip(*rows)]
    return "".join(gap.join(map(pad, row, widths)).rstrip() + "\n" for row in rows)


def rows_of(cells):
    return [list(cells), *map(list, zip(*cells.values()))]


def test_the_reported_csv_through_column():
    result = fault("smi_csv_aligned_with_blanks.txt")
    assert [(gpu["gpu_util"], gpu["temperature_c"]) for gpu in telemetry(result)] == [(0.97, 61), (0.97, 58)]
    assert result["gpus"][0]["name"] == "NVIDIA H100 NVL" and not result["warnings"]


@pytest.mark.parametrize("seed", range(8))
def test_a_csv_lined_up_with_blanks_gives_the_same_report(seed):
    rows = rows_of(dict(random.Random(seed).sample(sorted(CELLS.items()), len(CELLS))))
    clean = report("".join(", ".join(row) + "\n" for row in rows))
    squeezed = "".join(" ".join(row) + "\n" for row in rows)
    for text in [lined_up(rows), lined_up(rows, "   ", str.rjust), squeezed]:
        assert report(text) == clean, text


def test_an_empty_cell_shifts_no_other():
    cells = {key: CELLS[key] for key in ["index", "name", "power.draw [W]", "temperature.gpu", "utilization.gpu [%]"]}
    result = report(lined_up(rows_of({**cells, "power.draw [W]": ["288.10 W", "30.00 W", ""]})))
    assert (column(result, "power_watts"), column(result, "readings")) == ([288.1, 30], [1, 1])
    assert warned(result, "skipped 1 row")


def test_the_reported_board_of_two_dies():
    result = fault("rocm_smi_two_die_board_power.txt")
    first, second, *_ = telemetry(result)
    assert (first["state"], first["saturation"]) == ("unsaturated", approx((270 - 112) / (560 - 112)))
    assert (second["power_watts"], result["hosts"][0]["power_watts"], result["warnings"]) == (None, 540, [])


def two_dies(name, cap, first, second):
    rows = [
        f"{1749859200 + i},{gpu},{name},{die},{cap * (1 - gpu)}\n"
        for i in range(3)
        for gpu, die in enumerate([first, second])
    ]
    return report("timestamp,gpu,market_name,gfx_activity,socket_power,power_cap\n" + "".join(rows))


@pytest.mark.parametrize(("name", "cap"), [("AMD Instinct MI250X", 0), ("N/A", 500)])
def test_one_die_at_work_fills_half_of_its_board(name, cap):
    result = two_dies(name, cap, "100,320", "0,0")
    assert (column(result, "state"), column(result, "power_watts")) == (["healthy", "idle"], [320, None])
    assert result["hosts"][0]["power_watts"] == 320


def test_two_dies_without_a_name_or_a_limit_count_their_power_once():
    assert two_dies("N/A", 0, "100,270", "100,N/A")["hosts"][0]["power_watts"] == 270


@pytest.mark.parametrize(
    ("name", "cap"),
    [("AMD Instinct MI210", 300), ("AMD Instinct MI300A", 550), ("N/A", 550), ("AMD Instinct MI300X", 500)],
)
def test_two_cards_are_not_two_dies(name, cap):
    assert two_dies(name, cap, "100,280", "100,N/A")["hosts"][0]["power_watts"] is None


def series_of(gpus, points, chance):
    def values(low, high):
        return [[1749859200 + 60 * i, str(chance.randint(low, high))] for i in range(points)]

    return [
        {
            "metric": {"__name__": f"DCGM_FI_DEV_{name}", "gpu": str(gpu % 8), "Hostname": f"n{gpu // 8}"},
            "values": values(*span),
        }
        for name, span in [("GPU_UTIL", (0, 100)), ("POWER_USAGE", (80, 700)), ("GPU_TEMP", (40, 80))]
        for gpu in range(gpus)
    ]


def reply(series):
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}}) + "\n"


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_series_and_pages_changes_nothing(seed):
    chance = random.Random(seed)
    series = series_of(10, 30, chance)
    whole = report(reply(series), "--price-per-hour", 2)
    cut = chance.randrange(1, 30)
    pieces = [{**one, "values": part} for one in series for part in [one["values"][:cut], one["values"][cut - 1 :]]]
    chance.shuffle(pieces)
    assert report("".join(reply(pieces[page::3]) for page in range(3)), "--price-per-hour", 2) == whole


@pytest.mark.skipif(SANITIZED, reason="takes minutes there; the sorter has a test of its own")
def test_a_reply_too_large_for_memory_has_the_right_totals(tmp_path):
    values = json.dumps([[1749859200 + 60 * i, "60"] for i in range(1440)])
    series = series_of(500, 0, random.Random(1))
    (tmp_path / "day.json").write_text(reply(series).replace('"values": []', f'"values": {values}'))
    arguments = ["report", tmp_path / "day.json", "--price-per-hour", 2, "--json"]
    result = json.loads(gpuwhy(*arguments, env={"TMPDIR": str(tmp_path)}).stdout)
    assert (result["cost"]["gpu_hours"], result["warnings"]) == (approx(500 * 24), [])
    assert column(result, "energy_joules") == approx([60 * 86400] * 500)
    assert [path.name for path in tmp_path.iterdir()] == ["day.json"]
    assert "set TMPDIR" in gpuwhy(*arguments, env={"TMPDIR": str(tmp_path / "none")}, status=2).stderr


@pytest.mark.parametrize("mark", [{"isPartial": True}, {"warnings": ["store down"]}])
def test_a_saved_reply_that_is_partial_says_so(mark):
    text = json.dumps({**json.loads(reply(series_of(1, 3, random.Random(1)))), **mark})
    assert report(text)["warning_ids"] == ["server_warning"]
