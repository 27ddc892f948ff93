"""What holds of any report, however wild its input."""

import json
import re

from harness import gpuwhy

# A kernel that the cache serves can beat its roof, so that one ratio may pass 1.
SHARE = re.compile(
    r"(?<!roofline_)share$|_active$|_util$|utilization$|saturation$|occupancy|active_lanes|sector_use|confidence|^saving"
)


def numbers(data, key=""):
    """Each number with its key."""
    if isinstance(data, dict | list):
        for inner, item in data.items() if isinstance(data, dict) else ((key, item) for item in data):
            yield from numbers(item, inner)
    elif isinstance(data, int | float):
        yield key, data


def sound_report(path, *flags):
    """The report's JSON once it is checked, or None if the input was refused."""
    result = gpuwhy("report", path, "--json", *flags, status=None)
    assert result.returncode in (0, 2), result.stderr
    if result.returncode == 2:
        return None
    report = json.loads(result.stdout)
    assert [(key, n) for key, n in numbers(report) if SHARE.search(key) and not 0 <= n <= 1 + 1e-6] == []
    for gpu in report["gpus"]:
        lines = (gpu["ledger_ns"] or {}).values()
        assert min(lines, default=0) >= 0 and sum(lines) == (gpu["window_ns"] or 0)
    return report
