"""Every monitoring format, read into the same figures."""

import json
import re

import pytest
from harness import gpuwhy, gpuwhy_json
from logs import LOGS, column, report, table, telemetry, warned
from pytest import approx

FILES = sorted(LOGS.iterdir())
CLEAN = (LOGS / "nvidia_smi.csv").read_text()
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_format_tells_the_same_story(path):
    result = gpuwhy_json("report", path)
    assert column(result, "gpu_util") == approx([0.9, 0])
    assert column(result, "power_watts") == approx([600, 80])
    assert column(result, "temperature_c") == approx([70, 30])
    if path.name != "rocm_smi_table.txt":  # which gives only the share
        assert column(result, "memory_used_bytes") == [8 << 30, 0]
    assert result["warnings"] == []


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_format_reads_as_powershell_saves_it_under_a_prompt(path):
    text = path.read_text()
    saved = ("PS C:\\> .\\watch.ps1\n\n" + text).replace("\n", "\r\n").encode("utf-16")
    assert telemetry(report(saved)) == telemetry(report(text))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_format_can_be_appended_to_in_a_loop(path):
    text = path.read_text()
    assert column(report(text * 3), "power_watts") == approx([600, 80])


SAVED = {
    "semicolons and decimal commas": re.sub(r"(\d)\.(\d+ W|\d{3};)", r"\1,\2", CLEAN.replace(", ", ";")),
    "padded cells": CLEAN.replace(", ", "  ,  "),
    "tabs": CLEAN.replace(", ", "\t"),
    "quotes": "".join('"' + line.replace(", ", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "GPU utilization\n\n" + CLEAN,
    "command above": "$ nvidia-smi --query-gpu=timestamp,index,utilization.gpu,memory.used --format=csv\n" + CLEAN,
    "repeated header": HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,,,,,,,,,\n",
    "byte-order mark": "\ufeff" + CLEAN,
    "colour codes": re.sub(r"(\d+ %|index)", "\x1b[1;32m\\1\x1b[0m", CLEAN),
    "carriage returns alone": CLEAN.replace("\n", "\r"),
    "pasted into one column": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "zeros from a crash": HEADER + "".join(ROWS[:2]) + "\0" * 4096 + "".join(ROWS[2:]),
    "upper case": CLEAN.upper(),
    "day first": re.sub(r"2025/06/(\d\d)", r"\1.06.2025", CLEAN),
    "month first": re.sub(r"2025/06/(\d\d)", r"6/\1/2025", CLEAN),
    "no units": re.sub(r" (%|W|MiB)(?=,)", "", CLEAN),
    "newest first": HEADER + "".join(reversed(ROWS)),
    "half a last row": CLEAN + ROWS[0][:70],
    "a row of totals": CLEAN + "Total,,,,180,,,1360,,,\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_log_as_people_save_it_gives_the_clean_result(name):
    assert telemetry(report(SAVED[name])) == telemetry(report(CLEAN))


def test_a_table_copied_from_a_web_page_keeps_its_columns():
    text = (LOGS / "dmon.txt").read_text()
    assert telemetry(report(text.replace(" ", "\u00a0"))) == telemetry(report(text))


def test_a_scripts_own_names_prefer_the_gpu_to_the_host_and_unknown_ones_are_named():
    result = report(table("mem_used_mb,gpu_mem_used_mb,GPU Utilization (%),load_1m", "64000,1024,35,2.5"))
    assert (column(result, "memory_used_bytes"), column(result, "gpu_util")) == ([1 << 30], [0.35])
    assert warned(result, "load_1m")


def test_what_is_left_out_is_counted():
    assert warned(report(SAVED["half a last row"]), "line 6, the last")
    assert warned(report(SAVED["a row of totals"]), "skipped 1 row")
    result = report(table("utilization.gpu", 50, 250, "lots", 70).replace("lots", "70 W"))
    assert column(result, "gpu_util") == approx([0.6])
    assert warned(result, "skipped 2 rows")


@pytest.mark.parametrize(
    "blank",
    ["N/A", "[N/A]", "-", "", "[Not Supported]", "NaN", "9223372036854775794", "2147483634", "140737488355328.0"],
)
def test_a_missing_value_never_becomes_a_number(blank):
    result = report(table("utilization.gpu,power.draw,temperature.gpu", f"{blank},100,{blank}", f"40,{blank},{blank}"))
    [gpu] = telemetry(result)
    assert (gpu["gpu_util"], gpu["power_watts"], gpu["temperature_c"]) == (0.4, 100, None)
    assert result["warnings"] == []


def test_readings_are_weighted_by_time_and_a_pause_is_left_out():
    times = [0, 10, 20, 50, 60, 90_000, 90_010]
    log = "timestamp,utilization.gpu\n" + "".join(f"{1749859200 + t},{100 * (t == 50)}\n" for t in times)
    result = report(log)
    assert column(result, "gpu_util") == approx([1 / 3], abs=0.01)
    assert warned(result, "1 long pause")


def test_a_log_without_a_header_needs_its_columns_named():
    rows = "".join(ROWS)
    assert "--columns" in gpuwhy("report", "-", stdin=rows.encode(), status=2).stderr
    names = ",".join(name.split(" [")[0] for name in HEADER.strip().split(", "))
    assert telemetry(report(rows, "--columns", names)) == telemetry(report(CLEAN))
    command = f"$ nvidia-smi --query-gpu={names} --format=csv,noheader\n"
    assert telemetry(report(command + rows)) == telemetry(report(CLEAN))
    assert "2 columns" in gpuwhy("report", "-", "--columns", "index,power", stdin=rows.encode(), status=2).stderr


def test_gpus_without_an_index_are_told_apart_by_their_turn():
    timed = "".join(f"{1749859200 + poll}.00{gpu},{10 * gpu}\n" for poll in range(600) for gpu in range(3))
    looped = "utilization.gpu [%]\n0 %\n10 %\n20 %\n" * 4
    for log in ("timestamp,utilization.gpu\n" + timed, looped):
        result = report(log)
        assert column(result, "gpu_util") == approx([0, 0.1, 0.2])
        assert warned(result, "3 GPUs in turn")


def mig_scrape(watts):
    def lines(name, values):
        ids = [("1", "4g.20gb"), ("2", "2g.10gb")]
        labels = 'gpu="0",UUID="GPU-a",modelName="NVIDIA A100-SXM4-40GB"'
        return [f'{name}{{{labels},GPU_I_ID="{i}",GPU_I_PROFILE="{p}"}} {v}\n' for (i, p), v in zip(ids, values)]

    return "".join(lines("DCGM_FI_DEV_POWER_USAGE", [watts] * 2) + lines("DCGM_FI_PROF_SM_ACTIVE", [0.7, 0.35]))


def test_mig_instances_share_the_boards_power_and_split_its_activity():
    [gpu] = telemetry(report(mig_scrape(200) + mig_scrape(300)))
    assert (gpu["readings"], gpu["power_watts"], gpu["gpu_util"]) == (2, 250, None)
    assert gpu["sm_active"] == approx(0.7 * 4 / 7 + 0.35 * 2 / 7)
    assert [(it["saturation"], it["power_watts"]) for it in gpu["mig_instances"]] == [(0.7, None), (0.35, None)]


def test_dcgmi_instances_belong_to_the_gpu_above_them():
    [gpu] = telemetry(report("#Entity SMACT POWER\nID W\n" + "GPU 0 0.4 200\nGPU-I 0 0.9 200\nGPU-I 1 0.0 200\n" * 3))
    assert (gpu["readings"], gpu["power_watts"], gpu["sm_active"], len(gpu["mig_instances"])) == (3, 200, 0.4, 2)


def test_a_ratio_that_holds_percent_is_read_as_percent():
    scrapes = "".join(f'DCGM_FI_DEV_GPU_UTIL_RATIO{{gpu="0"}} {v} {1749859200000 + v}\n' for v in (1, 99))
    assert column(report(scrapes), "gpu_util") == approx([0.5])


def test_the_exporters_own_pod_is_no_workload():
    labels = ['pod="nvidia-dcgm-exporter-x"', 'pod="nvidia-dcgm-exporter-x",exported_pod="a",exported_namespace="b"']
    scrape = "".join(f'DCGM_FI_DEV_GPU_UTIL{{gpu="{i}",{pods}}} 0\n' for i, pods in enumerate(labels))
    assert column(report(scrape), "workload") == [None, "b/a"]


def test_a_prometheus_reply_without_names_takes_one_from_columns():
    result = [{"metric": {"gpu": "0"}, "value": [1749859200, "40"]}]
    reply = json.dumps({"status": "success", "data": {"resultType": "vector", "result": result}})
    assert "--columns" in gpuwhy("report", "-", stdin=reply.encode(), status=2).stderr
    assert column(report(reply, "--columns", "DCGM_FI_DEV_GPU_UTIL"), "gpu_util") == [0.4]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# gpu pid type sm mem enc dec command\n0 42 C 90 10 - - python\n", "nvidia-smi dmon"),
        (HEADER, "no reading"),
        ("city,temperature,power\nOslo,12,300\n", "in no format"),
        ('{"status":"error","errorType":"bad_data","error":"parse error"}', "parse error"),
        ('{"resultType":' + '{"a":' * 10_000 + "1" + "}" * 10_001, "damaged"),
        ("index,utilization.gpu\n" + "".join(f"{i},5\n" for i in range(5000)), "more than 4096 GPUs"),
    ],
    ids=["processes", "header alone", "not about GPUs", "failed query", "deep JSON", "too many GPUs"],
)
def test_a_file_with_no_answer_is_refused_with_the_cause(text, words):
    assert words in gpuwhy("report", "-", stdin=text.encode(), status=2).stderr


def test_other_fields_are_never_shown_and_names_cannot_steer_the_terminal():
    event = {"system.gpu.0.gpu": 5, "_timestamp": 1749859200, "env": {"API_KEY": "hunter2"}}
    scrape = 'DCGM_FI_DEV_GPU_UTIL{gpu="0",modelName="\x1b[2J",pod="\x1b[2J",API_KEY="hunter2"} 0\n'
    for text in (json.dumps(event), scrape):
        for flags in ([], ["--json"]):
            shown = gpuwhy("report", "-", *flags, stdin=text.encode())
            assert not re.search("hunter2|\x1b", shown.stdout + shown.stderr)


@pytest.mark.parametrize(
    ("parts", "jumps"),
    [
        ([range(120)], 0),
        ([range(119, -1, -1)], 0),
        ([range(60, 120), range(60)], 1),
        ([range(117, 120), range(117)], 1),
        ([range(40, 80), range(40), range(80, 120)], 1),
        ([range(59, -1, -1), range(119, 59, -1)], 1),
        ([range(60, 120), range(59, -1, -1)], 1),
    ],
)
def test_a_jump_against_the_logs_direction_is_no_elapsed_time(parts, jumps):
    rows = "".join(f"{1749859200 + t},0,{100 * (t < 60)},200\n" for part in parts for t in part)
    result = report("timestamp,index,utilization.gpu,power.draw\n" + rows)
    [gpu] = telemetry(result)
    assert (gpu["duration_ns"], gpu["gpu_util"], gpu["energy_joules"]) == approx((120e9, 0.5, 24_000))
    assert warned(result, "wrong way at 1 place") == bool(jumps)


def test_amd_partitions_count_their_boards_power_once():
    rocm = "Device  Temp  Power  Partitions  PwrCap  GPU%\n" + "".join(
        f"{i}  50.0°C  {200 + 100 * (i // 4)}.0W  NPS1, QPX, {i % 4}  750.0W  {80 * (i == 1)}%\n" for i in range(8)
    )
    result = report(rocm * 2)
    assert (column(result, "power_watts"), column(result, "readings")) == ([200, 300], [2, 2])
    assert (column(result, "gpu_util"), result["hosts"][0]["power_watts"]) == (approx([0.2, 0]), 500)
    assert warned(result, "compute partitions")
    amd = "GPU  XCP  POWER  GFX_CLK  GFX%\n0  0  300 W  900 MHz  40 %\n1  1  N/A  N/A  N/A\n2  0  300 W  900 MHz  0 %\n"
    assert (column(report(amd), "index"), column(report(amd), "gpu_util")) == ([0, 2], [0.4, 0])


def test_amd_gpus_that_may_be_unnumbered_partitions_get_a_warning():
    log = "GPU  POWER  GPU_T  GFX%\n0  300 W  50 °C  0 %\n1  {} W  50 °C  0 %\n"
    assert warned(report(log.format(300)), "partitions of one board")
    assert report(log.format(290))["warnings"] == []


def test_rows_that_share_a_coarse_time_are_one_gpu_unless_something_tells_them_apart():
    def log(step, watts, polls=20):
        rows = (f"{1749859201 + step * poll},90,{w + poll}\n" for poll in range(polls) for w in watts)
        return report("timestamp,gpu_util,power_w\n" + "".join(rows))

    for result in (log(1, [200, 200]), log(1, [200, 260], polls=1)):
        assert len(result["gpus"]) == 1 and warned(result, "if they are 2 GPUs")
    assert column(log(1, [200, 200]), "energy_joules") == approx([209.5 * 20])
    for result in (log(1, [200, 260]), log(5, [200, 200])):
        assert len(result["gpus"]) == 2 and warned(result, "2 GPUs in turn")


def test_a_time_written_before_each_line_keeps_the_gpus_apart():
    rows = "".join(f"{1749859200 + 5 * poll} card{gpu},{70 * gpu}\n" for poll in range(3) for gpu in range(2))
    result = report("time device,GPU use (%)\n" + rows)
    assert (column(result, "gpu_util"), column(result, "duration_ns")) == (approx([0, 0.7]), [15e9] * 2)


def cloudwatch_reply(*series):
    results = [{"Id": i, "Label": label, "Timestamps": [1749859200], "Values": [value]} for i, label, value in series]
    return json.dumps({"MetricDataResults": results})


def test_a_number_in_a_cloudwatch_id_is_a_gpus_only_if_its_metrics_share_it():
    util, power = "nvidia_smi_utilization_gpu", "nvidia_smi_power_draw"
    [gpu] = telemetry(report(cloudwatch_reply(("u_1", util, 40), ("p_2", power, 200))))
    assert (gpu["gpu_util"], gpu["power_watts"]) == (0.4, 200)
    two = report(cloudwatch_reply(("u_1", util, 40), ("u_2", util, 0), ("p_2", power, 60), ("p_1", power, 200)))
    assert (column(two, "index"), column(two, "power_watts")) == ([1, 2], [200, 60])


def test_sagemakers_sum_over_gpus_is_refused_with_the_reason():
    reply = cloudwatch_reply(("a", "GPUUtilization", 90), ("b", "GPUMemoryUtilization", 30))
    assert "SageMaker sums" in gpuwhy("report", "-", stdin=reply.encode(), status=2).stderr
