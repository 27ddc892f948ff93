"""Readings that cannot be true are set aside and named, and true ones that only look odd are kept."""

import itertools
import random

import pytest
import recording_file
from harness import gpuwhy_json
from logs import column, fault, report, scrapes, table, telemetry, warned
from pytest import approx
from recording_file import record

ENERGY = "FI_DEV_TOTAL_ENERGY_CONSUMPTION"
T0 = 1749859200 * 10**9
WATTS = 10  # its number in a recording


def metered(joules, watts=(400,), seconds=30):
    polls = [
        {"FI_DEV_GPU_UTIL": 90, ENERGY: round(1000 * j), **({"FI_DEV_POWER_USAGE": w} if w else {})}
        for j, w in zip(joules, itertools.cycle(watts))
    ]
    return report(scrapes(polls, seconds))


def counter(steps, start=5e7):
    return list(itertools.accumulate(steps, initial=start))


def replaced(values, first, *others):
    return [*values[:first], *others, *values[first + len(others) :]]


SOUND = counter([12_000] * 39)
BROKEN_COUNTERS = {
    "dips once": replaced(SOUND, 20, 3),
    "dips for a while": replaced(SOUND, 20, 0, 0, 0, 0),
    "dips while it is still small": replaced(counter([12_000] * 39, 0), 2, 0, 0),
    "dips first": replaced(SOUND, 0, 0),
    "dips last": replaced(SOUND, 39, 0),
    "leaps once": replaced(SOUND, 20, 9e9),
    "leaps for a while": replaced(SOUND, 20, 9e9, 9e9 + 12_000),
    "leaps for good": counter(replaced([12_000] * 39, 20, 7e6)),
    "is reset": SOUND[:20] + counter([12_000] * 19, 50),
    "never moves": [5e7] * 40,
    "crawls": counter([12] * 39),
    "runs at a fifth": counter([2_400] * 39),
    "runs at two thirds": counter([8_000] * 39),
    "creeps in the second half": counter([12_000] * 20 + [1_200] * 19),
    "dips first, while it is still small": replaced(counter([12_000] * 39, 60_000), 0, 0),
    "leaps last, by a little": replaced(SOUND, 39, SOUND[39] + 60_000),
    "stalls for good": counter([12_000] * 15 + [0] * 24),
    "stalls, and goes on": counter([12_000] * 10 + [0] * 12 + [12_000] * 17),
}


@pytest.mark.parametrize("name", ["scrapes_energy_counter_dips_once.txt", "scrapes_energy_counter_stalled.txt"])
def test_the_reported_energy_counters(name):
    result = fault(name)
    assert column(result, "energy_joules") == approx([650 * 600])
    assert result["warning_ids"] == ["impossible_values"] and warned(result, "GPU 0 on node-a")


@pytest.mark.parametrize("how", BROKEN_COUNTERS)
def test_power_stands_in_for_a_counter_that(how):
    result = metered(BROKEN_COUNTERS[how])
    assert column(result, "energy_joules") == approx([400 * 30 * 40])
    assert set(result["warning_ids"]) == {"impossible_values"}


@pytest.mark.parametrize("how", [how for how in BROKEN_COUNTERS if how.startswith(("dips", "leaps", "is reset"))])
def test_without_power_the_sound_steps_stand_in_for_a_counter_that(how):
    result = metered(BROKEN_COUNTERS[how], [None])
    assert column(result, "energy_joules") == approx([400 * 30 * 40], rel=1 / 38)  # the first step has none before it
    assert set(result["warning_ids"]) == {"impossible_values"}


def test_a_crawling_counter_alone_gives_no_energy():
    assert column(metered(BROKEN_COUNTERS["crawls"], [None]), "energy_joules") == [None]


def test_a_counter_that_is_updated_less_often_than_it_is_polled_is_kept():
    result = metered([5e7 + 450 * 30 * ((i + 29) // 30) for i in range(3000)], seconds=1)
    assert column(result, "energy_joules") == approx([450 * 3000], rel=0.01) and not result["warnings"]


def test_a_counter_outranks_polls_that_hit_or_miss_bursts():
    chance = random.Random(1)
    result = metered(counter([200 * 30] * 199), [chance.choice([700, 700, 80, 80, 80]) for _ in range(200)])
    assert column(result, "energy_joules") == approx([200 * 30 * 200]) and not result["warnings"]


@pytest.mark.parametrize("wild", [[0], [0, 0, 0], [9e14], [9e14, 9e14]])
def test_a_wild_counter_of_throttled_time_is_no_throttling(wild):
    nanoseconds = replaced([4e12] * 20, 9, *wild)
    result = report(scrapes([{"FI_DEV_GPU_UTIL": 90, "FI_DEV_THERMAL_VIOLATION": int(n)} for n in nanoseconds]))
    assert column(result, "slowed_share") == [0] and "impossible_values" in result["warning_ids"]


def test_a_counter_above_every_poll_is_kept_with_a_doubt():
    result = metered(SOUND, [70])
    assert column(result, "energy_joules") == approx([400 * 30 * 40]) and warned(result, "may miss bursts")


def test_a_counter_of_throttled_time_may_lag_behind_fast_polls():
    microseconds = counter([100_000, 100_000, 20_000, 260_000, 20_000] * 4, 0)
    rows = "".join(f"{1749859200 + i / 10},0,99,{us}\n" for i, us in enumerate(microseconds))
    result = report("timestamp,index,utilization.gpu,clocks_event_reasons_counters.sw_power_cap\n" + rows)
    assert column(result, "power_capped_share") == approx([1], rel=1e-3) and not result["warnings"]


def test_a_counter_of_throttled_time_cannot_outrun_the_clock():
    result = report(scrapes([{"FI_DEV_GPU_UTIL": 90, "FI_DEV_THERMAL_VIOLATION": s * 10**9} for s in [0, 80, 80, 80]]))
    assert column(result, "slowed_share") == [0] and not result["findings"]


@pytest.mark.parametrize(("seconds", "state"), [(10, "busy"), (25, "throttled"), (30, "throttled")])
def test_a_counter_of_throttled_time_decides_the_state_as_the_reasons_do(seconds, state):
    polls = [{"FI_DEV_GPU_UTIL": 90, "FI_DEV_THERMAL_VIOLATION": i * seconds * 10**9} for i in range(5)]
    assert column(report(scrapes(polls)), "state") == [state]


@pytest.mark.parametrize(
    ("row", "state", "watts"),
    [
        ("NVIDIA GeForce RTX 3060 Laptop GPU,95,752.67,[N/A]", "busy", None),
        ("NVIDIA GeForce RTX 3060,95,320,170", "busy", None),
        ("NVIDIA H100 80GB HBM3,0,680,700", "unknown", 680),
    ],
)
def test_power_that_no_such_card_keeps_up(row, state, watts):
    result = report(table("name,utilization.gpu,power.draw,power.limit", *[row] * 4))
    assert (column(result, "state"), column(result, "power_watts")) == ([state], [watts])
    assert result["warning_ids"] == ["impossible_values"]


def test_power_stuck_far_above_the_limit():
    result = fault("smi_power_stuck_far_above_limit.csv")
    (gpu,) = telemetry(result)
    assert (gpu["state"], gpu["power_watts"], gpu["energy_joules"], gpu["saturation"]) == ("busy", None, None, None)
    assert warned(result, "60 readings of GPU 0") and warned(result, "749.5 W, against a limit of 95 W")


def test_heat_does_not_clear_a_card_whose_power_sensor_failed():
    result = report(table("name,utilization.gpu,power.draw,temperature.gpu", *["Tesla T4,100,390,92"] * 9))
    assert column(result, "power_watts") == [None] and warned(result, "limit of 70 W")
    assert column(result, "state") == [result["hosts"][0]["state"]] == ["busy"]


def test_power_far_above_a_limit_from_a_flag_clears_nothing():
    result = report(table("utilization.gpu,power.draw", "100,750", "100,750"), "--power-limit", 95)
    assert (column(result, "state"), column(result, "saturation")) == (["busy"], [None])


def test_a_moment_over_the_limit_is_believed():
    result = report(table("utilization.gpu,power.draw,power.limit", "100,70,70", "100,115,70", "100,70,70"))
    assert column(result, "power_watts") == [85] and not result["warnings"]


def test_more_memory_in_use_than_there_is():
    result = report(table("utilization.gpu,memory.used,memory.total", "9,10,100", "9,900,100", "9,20,100"))
    assert column(result, "peak_memory_share") == [0.2] and warned(result, "more than it has")


@pytest.mark.parametrize("value", [-0.5, 7, 1e300, float("nan"), float("inf")])
def test_a_recording_has_the_same_check(tmp_path, value):
    def reading(second, util, watts):
        values = [record("Value", metric=0, value=util), record("Value", metric=WATTS, value=watts)]
        values.append(record("Value", metric=WATTS + 1, value=300))
        return record("Telemetry", time=T0 + second * 10**9, values=values)

    readings = [reading(1, 0.5, 200), reading(2, value, 200), reading(3, 0.5, 2000), reading(4, 0.5, 200)]
    records = [
        record("Start", time=T0),
        record("Device", name="card", index=0),
        *readings,
        record("End", time=T0 + 5 * 10**9),
    ]
    result = gpuwhy_json("report", recording_file.write(tmp_path / "a.gpuwhy", records))
    assert (column(result, "gpu_util"), column(result, "power_watts")) == ([0.5], [200])
    assert result["warning_ids"].count("impossible_values") == 2


def test_unknown_use_is_not_low_use():
    assert column(fault("scrapes_mig_without_profile_name.txt"), "state") == ["unknown"]
    result = report(table("name,utilization.gpu,power.draw", *["NVIDIA A100-SXM4-80GB,[N/A],150"] * 3))
    assert column(result, "state") == [result["hosts"][0]["state"]] == ["unknown"] and not result["findings"]


COLUMNS = {  # the range of each one's sound values
    "utilization.gpu": (80, 100),
    "power.draw": (450, 650),
    "power.limit": (700, 700),
    "temperature.gpu": (60, 70),
    "clocks.sm": (1700, 1980),
    "clocks.max.sm": (1980, 1980),
    "memory.used": (40_000, 50_000),
    "memory.total": (81_559, 81_559),
}
WILD = [-1e9, -40, 0, 1e-9, 3, 120, 511, 1300, 3900, 5900, 65_535, 4e6, 1e18, 1e308]


def totals(rows):
    text = f"timestamp,index,{','.join(COLUMNS)}\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    result = report(text, "--price-per-hour", 2)
    (gpu,) = telemetry(result)
    shares = [value for key, value in {**gpu, **result["cost"]}.items() if "share" in key and value is not None]
    assert all(0 <= share <= 1 for share in [*shares, gpu["saturation"], gpu["utilization"]])
    keys = ["duration_ns", "gpu_util", "power_watts", "energy_joules", "saturation", "temperature_c"]
    return gpu["state"], [result["cost"]["total"], *(gpu[key] for key in keys)]


@pytest.mark.parametrize("seed", range(4))
def test_one_wild_value_moves_no_total_by_more_than_its_share(seed):
    """No believed value is much over twice the usual one, so a reading's share is at most two in their number."""
    chance = random.Random(seed)
    rows = [[1749859200 + i, 0, *(chance.randint(*sound) for sound in COLUMNS.values())] for i in range(100)]
    state, before = totals(rows)
    for place in [0, 0, 0, *range(2, 2 + len(COLUMNS))] * 2:
        at = chance.randrange(1, len(rows) - 1)
        stray = rows[at][0] + chance.choice([-1, 1]) * chance.choice([7, 60, 250, 3600, 10**8])
        changed = replaced(rows, at, replaced(rows[at], place, chance.choice(WILD) if place else stray))
        assert totals(changed) == (state, approx(before, rel=2 / len(rows))), changed[at]
