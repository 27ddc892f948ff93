"""Readings of an H100 on either side of each of the judge's thresholds, and what `serve` charges them as."""

import itertools

from fleet_history import DCGM_NAMES, H100
from live import Serve

KEYS = ("util", "sm", "tensor", "dram", "watts")
GRID = [
    {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}
    for values in itertools.product(
        (0.65, 0.75, 1), (None, 0.2, 0.28, 0.6), (None, 0, 0.12, 0.55), (None, 0.26, 0.6), (None, 250, 280, 650)
    )
    if values[1] is None or values[4] in (None, 650)
] + [
    *({"util": 0, "sm": 0, "tensor": 0, "decoder": decoder} for decoder in (0, 0.01, 0.4, 0.9)),
    *({"util": 1, "sm": 0.95, "tensor": tensor, "dram": 0.3} for tensor in (0, 0.1, 0.4)),
    {"util": 1, "engine": 0.3, "sm": 0.28},
    {"util": 1, "engine": 0, "sm": 0.28},
    {"util": 1, "sm": 0.1, "decoder": 0.9},
    {"util": 1, "watts": 150, "controller": 0.5},
]
NAMES = [
    *(entry for entry in DCGM_NAMES if "ENGINE" not in entry[0]),
    ("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "engine", 1),
    ("DCGM_FI_DEV_DEC_UTIL", "decoder", 100),
    ("DCGM_FI_DEV_MEM_COPY_UTIL", "controller", 100),
    ("DCGM_FI_PROF_PIPE_FP64_ACTIVE", "fp64", 1),
    ("DCGM_FI_PROF_PIPE_FP32_ACTIVE", "fp32", 1),
    ("DCGM_FI_PROF_PIPE_FP16_ACTIVE", "fp16", 1),
    ("DCGM_FI_DEV_GPU_TEMP", "degrees", 1),
    ("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "reasons", 1),
]


def write_log(folder, readings):
    """A scrape of dcgm-exporter, with a GPU for each reading. Each holds memory, so that it counts as allocated."""
    path = folder / "readings.prom"
    with path.open("w") as out:
        for (name, key, scale), (gpu, reading) in itertools.product(NAMES, enumerate(readings)):
            if (value := (reading | {"mebibytes": 9000}).get(key)) is not None:
                out.write(f'{name}{{gpu="{gpu}",UUID="GPU-{gpu}",modelName="{H100}"}} {value * scale:g}\n')
    return path


def served(folder, readings):
    """The verdict and the usage that `serve` gives each reading."""
    with Serve(folder, {}, "--replay", write_log(folder, readings), interval=1) as serve:
        metrics = serve.when(lambda scrape: len(scrape.find("gpuwhy_verdict_info")) == len(readings))
    verdicts = {labels["gpu"]: labels["verdict"] for labels, _ in metrics.find("gpuwhy_verdict_info")}
    usages = {labels["gpu"]: labels["state"] for labels, time in metrics.find("gpuwhy_usage_seconds_total") if time}
    return [(verdicts[str(gpu)], usages[str(gpu)]) for gpu in range(len(readings))]
