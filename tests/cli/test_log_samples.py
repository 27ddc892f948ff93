"""Public logs from other people's machines, against the values that their sources state."""

import pytest
from harness import gpuwhy, gpuwhy_json, shared
from logs import column, findings, telemetry
from pytest import approx

MIB = 1 << 20
FOLDERS = [
    "nvidia_smi_csv",
    "nvidia_smi_dmon",
    "nvidia_smi_xml",
    "dcgmi_dmon",
    "dcgm_exporter",
    "amd_smi",
    "cloudwatch",
    "wandb",
    "xid",
]
REFUSED = {
    "nounits_noheader_a100.csv": "--columns",
    "p40x4_pcie_only.log": "log its load with",
    "shape_only_not_gpu_get_metric_data.json": "nvidia_smi_",
}


def sample(path, *args):
    return gpuwhy_json("report", shared("samples/" + path), *args)


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_sample_is_reported_or_refused_with_its_name_and_a_remedy(folder):
    for path in shared("samples/" + folder).iterdir():
        if path.name in REFUSED:
            message = gpuwhy("report", path, status=2).stderr
            assert path.name in message and REFUSED[path.name] in message
        else:
            result = gpuwhy_json("report", path)
            assert result["errors"] or all(column(result, "readings")), path
            assert not any("left out" in warning for warning in result["warnings"]), path
            assert gpuwhy("report", path).stdout


@pytest.mark.parametrize(
    ("path", "gpus", "first"),
    [
        ("nvidia_smi_xml/a100-sxm4-v12.xml", 1, dict(power_watts=67.03, memory_used_bytes=50 * MIB, gpu_util=None)),
        ("nvidia_smi_xml/tesla-t4.xml", 1, dict(power_watts=26.78, memory_used_bytes=1032 * MIB, temperature_c=40)),
        ("nvidia_smi_xml/rtx-3080-v13.xml", 1, dict(power_watts=142.33, memory_used_bytes=9184 * MIB, gpu_util=0.65)),
        ("nvidia_smi_xml/gtx-1070-ti.xml", 1, dict(power_watts=None, memory_used_bytes=42 * MIB, temperature_c=39)),
        ("nvidia_smi_xml/aicr_multi_gpu.xml.gz", 8, dict(state="idle")),
        ("nvidia_smi_csv/allfields_h200_load.csv", 1, dict(power_watts=627.4, slowdown_c=87, state="healthy")),
        ("nvidia_smi_csv/allfields_h100_mig_load.csv", 1, dict(power_watts=433.78, gpu_util=None)),
        ("nvidia_smi_csv/nolic_units_multi_gpu_no_index_dup_column.log", 2, dict(memory_used_bytes=2 * MIB)),
        ("nvidia_smi_csv/units_repeated_header_one_column.csv", 1, dict(readings=40, duration_ns=None)),
        ("nvidia_smi_dmon/h100_mig_load.txt", 1, dict(readings=5, gpu_util=None, power_watts=438.6)),
        ("dcgmi_dmon/h100_lstm.txt", 1, dict(readings=335, gpu_util=None, engine_active=0)),
        ("dcgmi_dmon/v100_lstm_old_layout.txt", 1, dict(readings=318)),
        ("dcgm_exporter/a100_mig_2021_docs.prom", 1, dict(power_watts=409.692, tensor_active=0.92926)),
        ("dcgm_exporter/a100_mig_busy.prom", 1, dict(power_watts=116.043, gpu_util=None)),
        ("dcgm_exporter/h100x8_prometheus_api_vector.json", 16, dict(host="gpu-node-1", gpu_util=0)),
        ("amd_smi/rocm_smi_mi100_rocm602.json", 4, dict(power_watts=36, memory_used_bytes=6750208, gpu_util=0)),
        ("amd_smi/rocm_smi_rx6700xt_rocm430.json", 1, dict(power_watts=6, memory_used_bytes=1622728704)),
        ("amd_smi/rocm_smi_rx6700xt_rocm612.json", 1, dict(power_watts=6, memory_used_bytes=1572745216)),
        ("amd_smi/amd_smi_monitor_8gpu.txt", 8, dict(power_watts=171, temperature_c=32)),
    ],
)
def test_the_first_gpu_has_the_values_in_the_file(path, gpus, first):
    found = telemetry(sample(path))
    assert len(found) == gpus
    assert {key: found[0][key] for key in first} == approx(first)


def test_a_time_of_day_runs_on_over_midnight():
    hours = [ns / 3.6e12 for ns in column(sample("nvidia_smi_dmon/p40x4_time_long.log.gz"), "duration_ns")]
    assert hours == approx([7.77] * 4, abs=0.01)


def test_one_busy_instance_is_seen_among_idle_ones():
    [gpu] = telemetry(sample("dcgm_exporter/a100_mig_4_instances.prom"))
    assert {it["id"]: it["utilization"] for it in gpu["mig_instances"]} == {"5": 0, "7": 0, "8": 0.408493, "9": 0}


def test_a_gpu_that_encodes_video_is_not_idle():
    assert findings(sample("nvidia_smi_dmon/windows_rtx2080s_load.txt")) == {}


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("dmesg_ctime_xid119.log", [(119, "0000:9b:00", 3, 5)]),
        ("dmesg_iso_xid48_63_94.log", [(48, "0000:19:00", 1, 1), (63, "0000:19:00", 1, 1), (94, "0000:19:00", 1, 9)]),
        ("dmesg_uptime_xid79_sxid.log", [(79, "0000:91:00", 1, 1)]),
        ("nolic_syslog_2020_xid31.log", [(None, "0000:01:00", 1, 1), (31, "0000:01:00", 1, 1)]),
    ],
)
def test_xid_lines_fold_into_incidents(name, errors):
    assert [(it["xid"], it["gpu"], it["count"], it["lines"]) for it in sample("xid/" + name)["errors"]] == errors
