"""What monitoring tools say of a failing GPU, apart from the kernel's log."""

import json

import pytest
from logs import column, fault, findings, report, scrapes, table, warned
from pytest import approx


def listing(*polls):
    """nvidia-smi -q, every ten seconds."""
    return "".join(
        f"==============NVSMI LOG==============\nTimestamp : Mon Mar  9 10:00:{10 * i:02} 2026\nGPU 00000000:3B:00.0\n"
        f"    Utilization\n        GPU : 97 %\n{fields}\n"
        for i, fields in enumerate(polls)
    )


def xml(*polls):
    return "".join(
        f"<nvidia_smi_log><timestamp>Mon Mar  9 10:00:{10 * i:02} 2026</timestamp><gpu id='00000000:3B:00.0'>"
        f"<utilization><gpu_util>97 %</gpu_util></utilization>{fields}</gpu></nvidia_smi_log>\n"
        for i, fields in enumerate(polls)
    )


def in_tags(*tags):
    return lambda value: xml("".join(f"<{t}>" for t in tags) + value + "".join(f"</{t}>" for t in reversed(tags)))


def in_column(name):
    return lambda value: table(f"utilization.gpu,{name}", f"97,{value}")


def in_series(name):
    return lambda value: f'nvidia_smi_utilization_gpu_ratio{{uuid="a"}} 0.97\n{name}{{uuid="a"}} {value}\n'


RESET, REBOOT, DRAIN = "demands a reset of the GPU", "demands a reboot", "once running work has ended"
DEMANDS = [
    (lambda v: listing(f"    GPU Recovery Action : {v}"), "None", "Reboot", REBOOT),
    (lambda v: listing(f"    GPU Recovery Action : {v}"), "N/A", "Drain and Reset", DRAIN),
    (lambda v: listing(f"    GPU Reset Status\n        Reset Required : {v}"), "No", "Yes", RESET),
    (lambda v: listing(f"    GPU Reset Status\n        Drain and Reset Recommended : {v}"), "N/A", "Yes", DRAIN),
    (lambda v: listing(f"    Remapped Rows\n        Pending : {v}"), "No", "Yes", RESET),
    (lambda v: listing(f"    Fan Speed : {v}"), "N/A", "GPU requires reset", "GPU requires reset"),
    (in_tags("performance_state"), "P0", "GPU is lost", "GPU is lost"),
    (in_tags("gpu_recovery_action"), "None", "Drain P2P", "peer-to-peer"),
    (in_tags("gpu_reset_status", "reset_required"), "Requested functionality has been deprecated", "Yes", RESET),
    (in_tags("gpu_reset_status", "drain_and_reset_recommended"), "No", "Yes", DRAIN),
    (in_column("gpu_recovery_action"), "[N/A]", "GPU Reset", RESET),
    (in_column("gpu_recovery_action"), "None", "Recover IMEX Domain", "demands a recovery"),
    (in_column("reset_status.reset_required"), "No", "Yes", RESET),
    (in_column("reset_status.drain_and_reset_recommended"), "[Not Supported]", "Yes", DRAIN),
    (in_series("nvidia_smi_gpu_recovery_action"), 0, 2, REBOOT),
    (in_series("nvidia_smi_reset_status_reset_required"), 0, 1, RESET),
    (in_series("DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION"), 9223372036854775794, 4, DRAIN),
]


def test_the_reported_demand_for_a_reset():
    result = fault("smi_query_recovery_action_reset.txt")
    assert column(result, "state") == [result["hosts"][0]["state"]] == ["faulty"] and warned(result, RESET)


@pytest.mark.parametrize(("log", "sound", "failing", "words"), DEMANDS)
def test_a_demand_for_recovery_in_each_form(log, sound, failing, words):
    well, ill = report(log(sound)), report(log(failing))
    assert (column(well, "state"), well["warnings"]) == (["busy"], [])
    assert (column(ill, "state"), ill["warning_ids"]) == (["faulty"], ["gpu_fault"]) and warned(ill, words)


@pytest.mark.parametrize(("perf", "load", "state"), [("P0", "97%", "busy"), ("ERR!", "N/A", "faulty")])
def test_the_plain_table_shows_a_failed_gpu_but_a_fan_is_no_failure(perf, load, state):
    text = (
        "| NVIDIA-SMI 570.86.15 |\n|   0  NVIDIA H100 80GB HBM3    On  |   00000000:3B:00.0 Off |        0 |\n"
        f"|ERR!   38C    {perf}    ERR! /  700W |   1MiB /  81559MiB |   {load}   Default |\n"
    )
    assert column(report(text), "state") == [state]


@pytest.mark.parametrize(("load", "state"), [("97 %", "busy"), ("[Unknown Error]", "faulty")])
def test_an_unknown_error_is_a_failure_if_nothing_else_answers(load, state):
    log = table("utilization.gpu,power.draw,temperature.gpu", f"{load},[Unknown Error],[Unknown Error]")
    assert column(report(log), "state") == [state]


def test_the_reported_count_of_xids():
    result = fault("scrapes_xid_count_series.txt")
    assert [(e["xid"], e["count"]) for e in result["errors"]] == [(48, 1)] and column(result, "state") == ["faulty"]


def counted(name, counts):
    return [{"FI_DEV_GPU_UTIL": 90, **{f'{name} xid="{code}"': n for code, n in now.items()}} for now in counts]


def incidents(result):
    return sorted((error["xid"], error["count"]) for error in result["errors"])


def test_a_count_over_a_window_is_an_incident_each_time_it_rises():
    counts = [{}, {13: 1}, {13: 1, 79: 0}, {13: 3}, {13: 2}, {}, {13: 1, 31: 1}]
    result = report(scrapes(counted("EXP_XID_ERRORS_COUNT", counts), seconds=120))
    assert incidents(result) == [(13, 3), (31, 1)] and column(result, "state") == ["busy"]


def test_a_total_is_not_counted_again_after_a_gap_or_beside_the_latest_code():
    polls = counted("EXP_XID_ERRORS_TOTAL", [{94: 0}, {94: 1}, {}, {94: 1}, {94: 2}])
    polls = [{**poll, "FI_DEV_XID_ERRORS": 94 if i else 0} for i, poll in enumerate(polls)]
    (error,) = report(scrapes(polls, seconds=120))["errors"]
    assert (error["xid"], error["count"], error["lines"]) == (94, 2, 2)


def test_a_reply_has_counts_of_xids_too():
    def series(name, values, **labels):
        metric = {"__name__": name, "gpu": "0", "UUID": "GPU-1", **labels}
        return {"metric": metric, "values": [[1749859200 + 120 * i, str(v)] for i, v in values]}

    result = [
        series("DCGM_EXP_XID_ERRORS_COUNT", [(2, 1), (3, 1)], xid="79"),
        series("DCGM_EXP_XID_ERRORS_COUNT", [(0, 0), (1, 0)]),
        series("DCGM_FI_DEV_GPU_UTIL", enumerate([90, 90, 0, 0])),
    ]
    found = report(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))
    assert incidents(found) == [(79, 1)] and column(found, "state") == ["faulty"]


def in_listing(name):
    return lambda *us: listing(*(f"    Clocks Event Reasons Counters\n        {name} : {n} us" for n in us))


def in_xml(name):
    section = "clocks_event_reasons_counters"
    return lambda *us: xml(*(f"<{section}><{section}_{name}>{n} us</{section}_{name}></{section}>" for n in us))


@pytest.mark.parametrize(
    ("log", "key"),
    [
        (in_listing("SW Thermal Slowdown"), "slowed_share"),
        (in_listing("HW Thermal Slowdown"), "slowed_share"),
        (in_listing("HW Power Braking"), "slowed_share"),
        (in_listing("SW Power Capping"), "power_capped_share"),
        (in_xml("sw_therm_slowdown"), "slowed_share"),
        (in_xml("hw_therm_slowdown"), "slowed_share"),
        (in_xml("hw_power_brake"), "slowed_share"),
        (in_xml("sw_power_cap"), "power_capped_share"),
    ],
)
def test_the_counters_of_throttled_time_in_a_full_query(log, key):
    result = report(log(70_000_000, 74_000_000, 78_000_000))
    assert column(result, key) == approx([0.4]) and ("throttling" in findings(result)) == (key == "slowed_share")


@pytest.mark.parametrize(("reason", "ids"), [("hw_thermal", ["gpu_fault"]), ("power_cap", []), ("gpu_idle", [])])
def test_a_count_of_slowdowns_is_told_but_is_no_share_of_time(reason, ids):
    result = report(scrapes([{"FI_DEV_GPU_UTIL": 90, f'EXP_CLOCK_EVENTS_COUNT clock_event="{reason}"': 4}] * 3))
    assert (result["warning_ids"], column(result, "slowed_share")) == (ids, [None])
