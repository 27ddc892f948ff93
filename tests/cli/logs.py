"""What the tests of monitoring logs share."""

from harness import DATA, gpuwhy_json

LOGS = DATA / "logs"


def report(text, *args):
    """The report on a log given as text or bytes."""
    return gpuwhy_json("report", "-", *args, stdin=text.encode() if isinstance(text, str) else text)


def telemetry(result):
    return [gpu["telemetry"] for gpu in result["gpus"]]


def column(result, key):
    return [gpu[key] for gpu in telemetry(result)]


def findings(result):
    return {finding["id"]: finding for finding in result["findings"]}


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def table(header, *rows):
    """A log of one GPU with a row every ten seconds."""
    return f"timestamp,index,{header}\n" + "".join(f"{1749859200 + 10 * i},0,{row}\n" for i, row in enumerate(rows))


def fault(name, *args):
    return gpuwhy_json("report", DATA / "faults" / name, *args)


def scrapes(polls, seconds=30, model="NVIDIA H100 80GB HBM3"):
    """dcgm-exporter's text for one GPU. A poll maps series to values: a name less DCGM_, then any labels."""
    lines = []
    for i, poll in enumerate(polls):
        for series, value in poll.items():
            name, _, more = series.partition(" ")
            labels = f'gpu="0",UUID="GPU-1",modelName="{model}",Hostname="n1"' + (more and "," + more)
            lines.append(f"DCGM_{name}{{{labels}}} {value} {1000 * (1749859200 + seconds * i)}\n")
    return "".join(lines)
