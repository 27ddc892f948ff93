"""Small profiles in the formats of Nsight Systems and rocprofv3, and what tests read from their reports."""

import sqlite3

from harness import gpuwhy_json


def timelines(*args, **options):
    """(events, span, busy) of each GPU."""
    return timelines_in(gpuwhy_json("report", *args, **options))


def timelines_in(report):
    for gpu in report["gpus"]:
        lines = gpu["ledger_ns"]
        assert sum(lines.values()) - lines["host_stall"] - lines["launch_gaps"] == gpu["window_busy_ns"]
    return [(gpu["events"], gpu["span_ns"], gpu["busy_ns"]) for gpu in report["gpus"]]


def kernel_sums(gpu):
    """Calls and time by kernel name, without copies and memsets."""
    sums = {}
    for row in gpu["kernels"]:
        if not row["name"].startswith(("Memcpy", "Memset")):
            calls, time = sums.get(row["name"], (0, 0))
            sums[row["name"]] = (calls + row["calls"], time + row["time_ns"])
    return sums


def database(path, **tables):
    """Writes each list of dicts as a table. A column that a row lacks is null."""
    connection = sqlite3.connect(path)
    for name, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        connection.execute(f"CREATE TABLE {name} ({','.join(columns)})")
        values = [[row.get(column) for column in columns] for row in rows]
        connection.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", values)
    connection.commit()
    connection.close()
    return path


def warned(report, text):
    return any(text in warning for warning in report["warnings"])
