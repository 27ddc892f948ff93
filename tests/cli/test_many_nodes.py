"""The logs of a cluster: names of hosts, whose an Xid is, totals over many files, and what bounds their size."""

import datetime
import gzip
import random

import pytest
from harness import DATA, gpuwhy, gpuwhy_json, page_data
from logs import column, report, warned

START = 1749859200
DAY = 86400


def row(second, gpu, load=95, watts=600, host=None, uuid=None):
    return {
        **({"hostname": host} if host else {}),
        **({"uuid": uuid} if uuid else {}),
        "timestamp": START + second,
        "index": gpu,
        "name": "NVIDIA H200",
        "pci.bus_id": f"00000000:{16 + gpu:02X}:00.0",
        "utilization.gpu [%]": load,
        "power.draw [W]": watts,
    }


def as_csv(rows):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [rows[0], *(each.values() for each in rows)])


def log(load=95, start=0, seconds=20, gpus=2, **names):
    return as_csv([row(start + second, gpu, load, **names) for second in range(seconds) for gpu in range(gpus)])


def line(message, host="", second=9):
    time = datetime.datetime.fromtimestamp(START + second, datetime.timezone.utc).isoformat()
    return f"{time} {host} kernel: {message}\n" if host else f"{time} {message}\n"


def xid(host="", second=9, code=79, gpu=1):
    return line(f"NVRM: Xid (PCI:0000:{16 + gpu:02x}:00): {code}, pid=1, name=python, Text", host, second)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


@pytest.fixture
def read(tmp_path):
    return lambda files, *flags: gpuwhy_json("report", *write(tmp_path, files), *flags)


def faulty(result):
    return [(gpu["host"], gpu["index"]) for gpu in result["gpus"] if gpu["telemetry"]["state"] == "faulty"]


def racks(pattern):
    return {pattern.format(n): log(90 + n) for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["rack1.csv", "10.0.0.2.csv"], ["rack1", "10.0.0.2"]),
        (["node1/gpu.csv", "node2/gpu.csv"], ["node1", "node2"]),
        (["node1/logs/gpu.csv", "node2/logs/gpu.csv"], ["node1", "node2"]),
        (["mon/a.csv", "mon/b.csv", "tue/a.csv", "tue/b.csv"], ["mon/a", "mon/b", "tue/a", "tue/b"]),
        (["alone.csv"], ["alone"]),
    ],
)
def test_a_host_is_named_after_its_file_or_its_folder(read, files, names):
    result = read({name: log(90 + i) for i, name in enumerate(files)})
    assert [host["name"] for host in result["hosts"]] == names
    assert result["warnings"] == []


@pytest.mark.parametrize(
    ("pattern", "kernel_log", "host"),
    [
        ("rack{}.csv", "kern.log", "rack3"),
        ("rack{}.csv", "kern.log", "RACK3.example.com"),
        ("Rack{}.example.com.csv", "kern.log", "rack3"),
        ("gpu_rack-{}_20250614.csv", "kern.log", "rack-3"),
        ("rack{}.csv", "rack3.dmesg", ""),
        ("rack-{}-gpu.csv", "dmesg-rack-3.log.1", ""),
        ("rack{}/gpu.csv", "rack3/dmesg.txt", ""),
        ("rack{}/gpu.csv", "rack3/kern.log", "ip-10-0-0-3"),
        ("gpu/rack{}.csv", "kernel/rack3/dmesg", ""),
    ],
)
def test_an_xid_goes_to_its_own_node(read, pattern, kernel_log, host):
    result = read({**racks(pattern), kernel_log: xid(host)})
    assert faulty(result) == [(result["hosts"][2]["name"], 1)]
    assert [it["state"] == "faulty" for it in result["hosts"]] == [False, False, True]
    assert result["errors"][0]["incidents"][0]["load"]["utilization"] == pytest.approx(0.93)
    assert result["warnings"] == []


@pytest.mark.parametrize(
    "files",
    [
        {**racks("rack{}.csv"), "kern.log": xid()},
        {**racks("rack{}.csv"), "kern.log": xid("rack30")},
        {"gpu.csv": log(), "syslog": xid("a") + xid("b")},
        {"gpu.csv": log(), "a.dmesg": xid(), "b.dmesg": xid()},
        {"gpu-a.csv": log(), "gpu-b.dmesg": xid(), "gpu-c.dmesg": xid()},
        {"h100_n1.csv": log(), "other.csv": log(90), "h100_n2.dmesg": xid()},
        {"rack1.csv": log(), "rack2.csv": log(start=DAY), "kern.log": xid("rack3")},
        {"a.csv": log(host="n1.east"), "b.csv": log(host="n1.west"), "kern.log": xid("n1")},
        {"a.csv": log(host="10.0.0.1"), "b.csv": log(host="10.0.0.2"), "dmesg": xid()},
    ],
)
def test_an_xid_that_fits_several_nodes_goes_to_none(read, files):
    result = read(files)
    assert faulty(result) == [] and "faulty" not in [it["state"] for it in result["hosts"]]
    assert all(it["incidents"][0]["load"] is None for it in result["errors"])
    assert result["warning_ids"] == ["ambiguous_gpus"]


@pytest.mark.parametrize(
    "kernel_logs", [{"syslog": xid("n1", code=13) + xid("n2")}, {"n1.dmesg": xid(code=13), "n2.dmesg": xid()}]
)
def test_another_nodes_xid_spares_a_lone_log(read, kernel_logs):
    result = read({"n1.csv": log(), **kernel_logs})
    assert faulty(result) == []
    assert [(it["host"], it["incidents"][0]["load"] is None) for it in result["errors"]] == [
        ("n2", True),
        ("n1", False),
    ]


def test_a_uuid_settles_the_node(read):
    files = {f"{name}.csv": as_csv([row(s, 1, uuid=f"GPU-{name}") for s in range(20)]) for name in ("aa", "bb")}
    assert faulty(read({**files, "dmesg": line("NVRM: GPU at PCI:0000:11:00: GPU-BB") + xid()})) == [("bb", 1)]


@pytest.mark.parametrize(
    ("telemetry", "kernel_log", "host"),
    [
        ("gpu.csv", "rack2.log", "rack3"),
        ("monday.csv", "kern.log", "gpu01.west"),
        ("h200.csv", "kern.log", "dgx01"),
        ("h200.csv", "kern.log", "h12"),
        ("run1.csv", "run2.dmesg", ""),
        ("2025-06-14/gpu.csv", "2025-06-15/dmesg", ""),
        ("n1.smi.csv", "kern.log", "n1.example.com"),
        ("n1.east.csv", "kern.log", "n1.east.example.com"),
        ("n1.csv", "n2/syslog", "n1"),
        ("a/x.csv", "b/y", ""),
    ],
)
def test_one_log_matches_one_kernel_log_unless_their_names_differ(read, telemetry, kernel_log, host):
    result = read({telemetry: log(), kernel_log: xid(host)})
    assert (column(result, "state")[1], result["warnings"]) == ("faulty", [])


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"n1/gpu.csv": log(), "n2/dmesg.log": xid("n2")}, "n1"),
        ({"n1/gpu.csv": log(), "n2/dmesg.log": xid("localhost")}, "n1"),
        ({"node1/logs/gpu.csv": log(), "node2/logs/dmesg.txt": xid()}, "node1"),
        ({"n1/2025-06-14/gpu.csv": log(), "n2/2025-06-14/dmesg": xid()}, "n1"),
        ({"n1.csv": log(), "pdsh.txt": "n7: [9.0] NVRM: Xid (PCI:0000:11:00): 79,\n"}, "n1"),
        ({"smi_rack-1.csv": log(), "syslog": xid("rack-2.example.com")}, "smi_rack-1"),
        ({"gpu01.east.csv": log(), "syslog": xid("gpu01.west")}, "gpu01.east"),
        ({"10.0.0.1.csv": log(), "syslog": xid("10.0.0.2")}, "10.0.0.1"),
        ({"gpu.csv": log(host="n1"), "n2.dmesg": xid()}, "n1"),
    ],
)
def test_the_only_host_is_spared_an_xid_of_a_node_with_another_name(read, files, name):
    result = read(files)
    assert faulty(result) == [] and [(it["name"], it["state"] == "faulty") for it in result["hosts"]] == [(name, False)]
    assert warned(result, "marked no GPU for 1 error")


@pytest.mark.parametrize(
    ("pattern", "kernel_log", "host"),
    [("n{}/2025-06-14/gpu.csv", "n2/kern.log", ""), ("n{}/gpu.csv", "kern.log", "n2")],
)
def test_a_kernel_log_does_not_stop_the_search_of_subfolders(tmp_path, pattern, kernel_log, host):
    write(tmp_path, {**racks(pattern), kernel_log: xid(host)})
    result = gpuwhy_json("report", tmp_path)
    assert (len(result["hosts"]), faulty(result), result["warnings"]) == (3, [("n2", 1)], [])


@pytest.mark.parametrize(
    ("prefix", "host"),
    [
        ("<4>1 2025-06-14T00:00:09.123+00:00 n2 kernel - - -", "n2"),
        ('97 <4>1 2025-06-14T00:00:09Z n2.example.com - - - [meta sequenceId="7"] [12.5]', "n2.example.com"),
        ("2025-06-14T00:00:09Z n2 kern.warn kernel:", "n2"),
        ("<4>1 2025-06-14T00:00:09Z - kernel - - -", None),
    ],
)
def test_the_host_is_read_from_each_form_of_syslog(read, prefix, host):
    result = read({**racks("n{}.csv"), "syslog": f"{prefix} NVRM: Xid (PCI:0000:11:00): 79,\n"})
    assert (result["errors"][0]["host"] or None, faulty(result)) == (host, [("n2", 1)] if host else [])


@pytest.mark.parametrize(
    "patterns",
    [
        ("n{}.csv.1", "n{}.csv"),
        ("n{}.csv-20250614", "n{}.csv"),
        ("n{}_2025-06-14.csv", "n{}_2025-06-15.csv"),
        ("20250614T000000Z-n{}.csv", "20250615_0000-n{}.csv"),
        ("n{}/gpu-2025-06-14.csv", "n{}/gpu-2025-06-15.csv"),
        ("n{}/2025-06-14.csv", "n{}/2025-06-15.csv"),
        ("2025-06-14/n{}.csv", "2025-06-15/n{}.csv"),
    ],
)
def test_daily_and_rotated_logs_are_of_one_host(read, patterns):
    files = {name.format(n): log(90 + n, day * DAY) for n in (1, 2) for day, name in enumerate(patterns)}
    result = read({**files, "kern.log": xid("n2", DAY + 9)}, "--price-per-hour", 1)
    assert [it["name"] for it in result["hosts"]] == ["n1", "n2"]
    assert (faulty(result), bill(result), result["warnings"]) == ([("n2", 1)], (4, 160), [])


@pytest.mark.parametrize("names", [("gpu.csv", "gpu.csv.1"), ("gpu_20250614_000000.csv", "gpu_20250614_000002.csv")])
def test_logs_of_the_same_hours_are_not_taken_for_rotated_ones(read, names):
    result = read({name: log(90 + i, 2 * i) for i, name in enumerate(names)}, "--price-per-hour", 1)
    assert (len(result["hosts"]), bill(result)) == (2, (4, 80))


def test_a_kernel_log_alone_has_no_node_to_find(read):
    result = read({"dmesg": "[ 12.3] NVRM: RmInitAdapter failed! (0x26:0xffff:1114)\n"})
    assert (len(result["errors"]), result["warnings"]) == (1, [])


def test_nameless_kernel_logs_of_two_nodes_stay_apart_and_rotated_ones_do_not(read):
    errors = read({"n1/dmesg": xid(), "n1/dmesg.1": xid(), "n2/dmesg": xid()})["errors"]
    assert [(it["host"], it["count"], it["lines"]) for it in errors] == [("n1", 1, 1), ("n2", 1, 1)]


def test_dcgms_xid_stays_with_its_file_and_is_not_counted_again_in_the_next(read):
    def dcgm(start, *codes, **names):
        polls = [{"timestamp": START + start + 100 * i, "index": 0, **names} for i in range(len(codes))]
        return as_csv(
            [{**poll, "DCGM_FI_DEV_GPU_UTIL": 90, "DCGM_FI_DEV_XID_ERRORS": code} for poll, code in zip(polls, codes)]
        )

    assert faulty(read({"a.csv": dcgm(0, 0, 0), "b.csv": dcgm(0, 0, 79)})) == [("b", 0)]
    days = {"c.csv": dcgm(0, 0, 79, uuid="GPU-1"), "d.csv": dcgm(200, 79, 79, uuid="GPU-1")}
    assert [it["count"] for it in read(days)["errors"]] == [1]


def bill(result):
    return (result["cost"]["per_hour"], round(result["cost"]["gpu_hours"] * 3600))


def test_days_of_one_node_cost_no_more_an_hour_and_nodes_of_one_day_do(read):
    days = read(
        {"monday.csv": log(), "tuesday.csv": log(start=DAY), "k.log": xid("n7", DAY + 9)}, "--price-per-hour", 1
    )
    assert bill(days) == (2, 80) and faulty(days) == [("tuesday", 1)]
    assert warned(days, "the price an hour leaves out 2 GPUs")
    assert bill(read(racks("rack{}.csv"), "--price-per-hour", 1)) == (6, 120)


def test_time_that_two_logs_of_one_gpu_share_counts_once(read, tmp_path):
    files = {"a.csv": log(seconds=60, host="n1"), "b.csv": log(start=30, seconds=60, host="N1.example.com")}
    result = read(files, "--price-per-hour", 1)
    assert bill(result) == (2, 180) and result["warning_ids"] == ["duplicate_input"]
    assert [it["power_watts"] for it in result["hosts"]] == [1200]
    text = gpuwhy("report", tmp_path).stdout
    assert "2 × NVIDIA H200" in text and "30.0 Wh" in text


def test_a_log_that_fills_anothers_pause_is_paid_in_full(read):
    ends = log(host="n1") + log(start=2 * DAY, host="n1")
    assert bill(read({"a.csv": ends, "b.csv": log(start=DAY, host="n1")}, "--price-per-hour", 1)) == (2, 120)


def test_a_file_given_twice_counts_once_and_a_copy_is_pointed_out(tmp_path):
    [path] = write(tmp_path, {"gpu.csv": log()})
    (tmp_path / "gpu.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    (tmp_path / "latest.csv").symlink_to(path)
    result = gpuwhy_json("report", path, path, tmp_path, "--price-per-hour", 1)
    assert bill(result) == (2, 40) and set(result["warning_ids"]) == {"duplicate_input"}
    result = gpuwhy_json("report", path, *write(tmp_path, {"other.csv": log()}), "--price-per-hour", 1)
    assert bill(result) == (4, 80) and warned(result, "very readings")


@pytest.mark.parametrize("seed", range(4))
def test_splitting_a_log_among_files_changes_no_total(read, seed):
    chance = random.Random(seed)
    hosts, gpus, polls = [f"n{i}" for i in range(chance.randint(2, 3))], range(chance.randint(2, 3)), range(0, 600, 10)
    rows = [
        row(second, gpu, chance.randint(0, 100), chance.randint(100, 700), host)
        for second in polls
        for host in hosts
        for gpu in gpus
    ]
    events = sorted(
        (chance.choice(polls), chance.choice(hosts), chance.choice(gpus), chance.choice([13, 79])) for _ in range(12)
    )
    cuts = sorted(chance.sample(range(20, 580, 20), 2))

    def totals(name, part_of, keep_hosts=True):
        tables, files = {}, {}
        for each in rows:
            part = part_of(each["hostname"], each["index"], each["timestamp"] - START)
            tables.setdefault(f"{name}/{part}.csv", []).append(
                {k: v for k, v in each.items() if keep_hosts or k != "hostname"}
            )
        for second, host, gpu, code in events:
            path = f"{name}/{part_of(host, gpu, second)}.dmesg"
            files[path] = files.get(path, "") + xid(host if keep_hosts else "", second, code, gpu)
        files = [*files.items(), *((path, as_csv(table)) for path, table in tables.items())]
        chance.shuffle(files)
        result = read(dict(files), "--price-per-hour", 2)
        sums = [result["cost"][key] for key in ("per_hour", "gpu_hours", "total", "idle_share")]
        sums += [sum(column(result, "energy_joules")), sum(it["power_watts"] for it in result["hosts"])]
        errors = sorted((it["host"], it["gpu"], it["xid"], it["count"], it["lines"]) for it in result["errors"])
        return sums, errors, set(faulty(result))

    sums, *rest = totals("whole", lambda host, gpu, second: "all")
    assert sums[1] == pytest.approx(len(hosts) * len(gpus) / 6)
    for split in [
        totals("hosts", lambda host, gpu, second: host),
        totals("nameless", lambda host, gpu, second: host, keep_hosts=False),
        totals("gpus", lambda host, gpu, second: f"gpu{gpu}"),
        totals("times", lambda host, gpu, second: f"part{sum(second >= cut for cut in cuts)}"),
    ]:
        assert split == (pytest.approx(sums), *rest)


def test_an_idle_gpu_without_power_counts_as_unsaturated():
    path = DATA / "faults/smi_idle_gpu_without_power.csv"
    result = gpuwhy_json("report", path, "--price-per-hour", 1)
    half = column(result, "saturation")[0] / 2
    assert [result["hosts"][0][key] for key in ("saturation", "power_saturation")] == pytest.approx([half, half])
    assert result["hosts"][0]["power_watts"] is None
    assert result["cost"]["unused_share"] == pytest.approx(1 - half)
    assert "46% saturated" in gpuwhy("report", path).stdout


def test_a_working_gpu_without_power_makes_the_hosts_saturation_unknown():
    rows = [row(second, *gpu) for second in (0, 10) for gpu in ((0, 0, 80), (1, 99, "[N/A]"))]
    result = report(as_csv(rows), "--price-per-hour", 1)
    assert (result["hosts"][0]["saturation"], result["cost"]["unused_share"]) == (None, None)


def test_a_die_whose_power_the_other_reports_leaves_the_hosts_figures_known():
    result = gpuwhy_json("report", DATA / "faults/rocm_smi_two_die_board_power.txt")
    host = result["hosts"][0]
    assert (host["power_watts"], host["saturation"]) == pytest.approx((540, 0.35), abs=0.01)


def test_old_errors_make_no_gpu_faulty_however_many(read):
    old = "".join(xid("n1", -DAY - 61 * i, gpu=i % 2) for i in range(2100))
    assert faulty(read({"gpu.csv": log(), "old.log": old})) == []
    result = read({"gpu.csv": log(), "old.log": old + xid("n1")})
    assert faulty(result) == [(None, 1)] and result["errors"][1]["incidents"][-1]["load"]


def test_past_the_limit_only_repeats_are_dropped_and_they_are_counted(tmp_path):
    storm = "".join(f"[{61 * i}.0] NVRM: Xid (PCI:0000:10:00): 13,\n" for i in range(100_010))
    later = "".join(f"[{61 * i}.0] NVRM: Xid (PCI:0000:11:00): 31,\n" for i in range(30))
    files = write(tmp_path, {"dmesg": storm + "[9e6.0] NVRM: Xid (PCI:0000:10:00): 79,\n", "dmesg.1": later})
    result = gpuwhy("report", *files)
    text = " ".join(result.stdout.split())
    assert (
        "100,041 errors, the gravest Xid 79" in text and "100,010 incidents" in text and "1769.000 s after boot" in text
    )
    assert "counted 24 repeated Xid incidents" in result.stderr


def test_a_crowd_of_logs_keeps_the_page_and_the_warnings_short(tmp_path):
    files = {f"logs/n{i}.csv": log(seconds=2, gpus=8) + f"{START + 2},0,H200,0,junk{i},1\n" for i in range(600)}
    write(tmp_path, {**files, "logs/kern.log": xid("n599", 1)})
    result = gpuwhy("report", tmp_path / "logs", "--html", tmp_path / "page.html")
    assert len(result.stderr.splitlines()) < 15 and "592 more warnings" in result.stderr
    assert "n599" in result.stdout.split("Xid 79 ")[1]
    page = page_data(tmp_path / "page.html")
    assert len(page["gpus"]) == 4096 and warned(page, "leaves out 704 GPUs")


def test_all_logs_share_one_budget_of_readings_and_their_sums_stay_exact(read):
    text = "timestamp,index,gpu_util\n" + "".join(
        f"{START + s},{gpu},{s % 100}\n" for s in range(6000) for gpu in range(8)
    )
    files = {"n1.csv": text, "kern.log": "".join(xid("n1", second, gpu=0) for second in range(100, 5000, 101))}

    def oldest_load(result):
        return max(it["load"]["age_ns"] for it in result["errors"][0]["incidents"])

    assert oldest_load(read(files)) == 0
    result = read({**files, "n2.csv": text, "n3.csv": text})
    assert 0 < oldest_load(result) <= 4e9
    assert column(result, "gpu_util") == pytest.approx([0.495] * 24)


def test_a_gpu_that_fails_to_start_is_an_error_with_no_xid():
    path = DATA / "faults/syslog_adapter_init_fails.log"
    result = gpuwhy_json("report", path)
    assert [(it["xid"], it["host"], it["gpu"], it["lines"]) for it in result["errors"]] == [
        (None, "node-a", "0000:3b:00", 3)
    ]
    assert result["verdict"] == "faulty" and "failed to start" in gpuwhy("report", path).stdout


@pytest.mark.parametrize(
    "messages",
    [
        ["NVRM: GPU 0000:11:00.0: rm_init_adapter failed, device minor number 1"],
        [
            "nvidia: probe of 0000:11:00.0 failed with error -1",
            "NVRM: The NVIDIA probe routine failed for 1 device(s).",
        ],
        ["nvidia 0000:11:00.0: probe with driver nvidia failed with error -1"],
        ["NVRM: BAR1 is 0M @ 0x0 (PCI:0000:11:00.0)", "NVRM: The NVIDIA probe routine failed for 1 device(s)."],
    ],
)
def test_a_failed_start_makes_its_gpu_faulty(read, messages):
    others = [
        "nvidia-gpu: probe of 0000:10:00.3 failed with error -110",
        "NVRM: The NVIDIA probe routine was not called for 1 device(s).",
    ]
    result = read({**racks("rack{}.csv"), "kern.log": "".join(line(it, "rack2") for it in others + messages)})
    assert faulty(result) == [("rack2", 1)] and len(result["errors"]) == 1


@pytest.mark.parametrize("gpu", ["", "GPU 0000:3b:00.0: "])
def test_a_failed_start_of_a_gpu_that_the_telemetry_lacks_marks_only_the_host(read, gpu):
    result = read({**racks("rack{}.csv"), "kern.log": line(f"NVRM: {gpu}RmInitAdapter failed! (0x25:0x40:1)", "rack2")})
    assert faulty(result) == [] and [it["name"] for it in result["hosts"] if it["state"] == "faulty"] == ["rack2"]
