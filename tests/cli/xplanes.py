"""Writes XPlane profiles, with their HLO, by the field numbers of XLA's protobufs."""

import itertools
import json

TYPES = {"s8": 2, "s32": 4, "f32": 11, "bf16": 16, "f8e4m3fn": 20, "s4": 21}
H100 = {
    "device_vendor": "Nvidia",
    "gpu_device_name": "NVIDIA H100 80GB HBM3",
    "core_count": 132,
    "compute_cap_major": 9,
    "compute_cap_minor": 0,
    "memory_bandwidth": 3352 * 10**9,
}
GRID = "regs:32 static_shared:0 dynamic_shared:0 grid:1056,1,1 block:128,1,1"


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    if isinstance(value, list):
        return b"".join(field(tag, each) for each in value)
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(value)) + value


def message(fields):
    return b"".join(field(tag, value) for tag, value in fields.items())


def shape(text):
    """From "bf16 8 4", or a list of those for a tuple."""
    if isinstance(text, list):
        return message({2: 13, 4: [shape(member) for member in text]})
    kind, *dims = text.split()
    return message({2: TYPES[kind], 3: [int(size) for size in dims]})


class Op:
    """An instruction. An operand that is a shape becomes a parameter. `calls` is the root of a computation."""

    numbers = itertools.count(1)

    def __init__(self, name, opcode, result, *operands, calls=None, fields=None):
        self.name, self.opcode, self.result, self.calls, self.fields = name, opcode, result, calls, fields or {}
        self.id = next(self.numbers)
        self.operands = [each if isinstance(each, Op) else parameter(0, each) for each in operands]

    def walk(self):
        return [*(op for operand in self.operands for op in operand.walk()), self]

    def encode(self):
        own = {1: self.name or f"unnamed.{self.id}", 2: self.opcode, 3: shape(self.result), 35: self.id}
        links = {36: [op.id for op in self.operands], 38: [self.calls.id] if self.calls else []}
        return message(own | links | self.fields)


def parameter(number, result):
    return Op("", "parameter", result, fields={9: number})


def custom_call(name, target, result, *operands, config="", fields=None):
    config = config if isinstance(config, str) else json.dumps(config)
    return Op(name, "custom-call", result, *operands, fields={28: target, 43: config} | (fields or {}))


def gemm(name, m, n, k, kind="bf16", target="__cublas$gemm", fields=None):
    dims = {"lhs_contracting_dimensions": ["1"], "rhs_contracting_dimensions": ["0"]}
    config = {"gemm_backend_config": {"dot_dimension_numbers": dims}}
    result = [f"bf16 {m} {n}", "s8 33554432"]
    return custom_call(name, target, result, f"{kind} {m} {k}", f"{kind} {k} {n}", config=config, fields=fields)


def hlo(ops, devices=()):
    computations = []

    def add(number, roots, fused):
        body = list({op.id: op for root in roots for op in root.walk()}.values())
        for op in body:
            if op.calls:
                add(op.calls.id, [op.calls], op.opcode == "fusion")
        computations.append(message({2: [op.encode() for op in body], 5: number, 6: body[-1].id, 7: int(fused)}))
        return body

    order = message({1: [op.id for op in add(0, ops, False)]})
    assignment = message({3: [message({1: [device]}) for device in devices]})
    return message({1: message({3: computations, 7: message({1: message({1: 0, 2: order})}), 15: assignment})})


def plane(name, lines=None, stats=None, shared=None):
    """A line is a list of (name, start in µs, length in µs, stats). `shared` has stats by an event's name."""
    stat_ids, event_ids = {}, {}

    def encode(stats):
        tags = {int: 4, str: 5, bytes: 6}
        ids = [stat_ids.setdefault(key, len(stat_ids) + 1) for key in stats]
        return [message({1: i, tags[type(value)]: value}) for i, value in zip(ids, stats.values(), strict=True)]

    def event(name, start, length, stats):
        number = event_ids.setdefault(name, len(event_ids) + 1)
        return message({1: number, 2: start * 10**6, 3: length * 10**6, 4: encode(stats)})

    rows = [
        message({1: i, 2: title, 3: 1000, 4: [event(*each) for each in events]})
        for i, (title, events) in enumerate((lines or {}).items())
    ]
    event_ids |= {key: 10**6 + i for i, key in enumerate(shared or {})}
    kinds = [
        message({1: i, 2: message({2: key, 5: encode((shared or {}).get(key, {}))})}) for key, i in event_ids.items()
    ]
    own = encode(stats or {})
    names = [message({1: i, 2: message({2: key})}) for key, i in stat_ids.items()]
    return field(1, message({2: name, 3: rows, 4: kinds, 5: names, 6: own}))


def kernels(*launches, start=0, length=1000):
    """One after another, from (kernel, instruction) or (kernel, instruction, more stats)."""
    common = {"kernel_details": GRID, "hlo_module": "jit_step", "program_id": 7}
    return [
        (name, start + i * length, length, common | {"hlo_op": op, "correlation_id": start + i + 1} | dict(*more))
        for i, (name, op, *more) in enumerate(launches)
    ]


def replay(*names, graph="command_buffer_1", start=0):
    return kernels(*((name, graph, {"cuda_graph_id": 2, "correlation_id": start + 1}) for name in names), start=start)


def profile(ops, *gpus, host="node0", threads=None, device=H100, proto=None):
    """Each GPU is the events of its one stream."""
    parts = [plane("/host:metadata", shared={"jit_step(7)": {"Hlo Proto": proto or hlo(ops)}})] if ops or proto else []
    parts += [plane(f"/device:GPU:{i}", {"Stream #7(Compute)": events}, device) for i, events in enumerate(gpus)]
    return b"".join([*parts, plane("/host:CPU", threads), field(4, host)])
