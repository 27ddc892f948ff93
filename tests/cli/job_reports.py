"""Reports on the jobs that parallel_jobs simulates, and their parts."""

from harness import gpuwhy_json
from traces import ids

MB = 1_000_000


def report_on(job, folder, **options):
    return gpuwhy_json("report", job.save(folder, **options))


def rows(gpu):
    return {row["name"]: row for row in gpu["collectives"]}


def finding(report, cause):
    return report["findings"][ids(report).index(cause)]


def planned(report, action):
    return next(entry for entry in report["plan"] if entry["action"] == action)


def step_ns(report):
    return report["gpus"][0]["window_ns"] / report["gpus"][0]["steps"]
