"""Reads and writes .gpuwhy files from the description in docs/recording-format.md, without the product's code."""

import ctypes
import struct
from types import SimpleNamespace

HEADER = b"gpuwhy recording 1\n"
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_getFrameContentSize.restype = ZSTD.ZSTD_compress.restype = ctypes.c_size_t

# Each field is NAME:KIND. A kind ending in ? is optional, and one ending in * is a list.
PLACEMENT = "job:text rank:int? world_size:int?"
ORIGIN = "frame:uint forward_frame:uint op:uint"
PURPOSE = "instruction:uint exchange:uint"
PARTS = {
    "Work": "start:time duration:uint kind:uint pageable:uint in_graph:uint name:uint gpu:uint stream:uint "
    "correlation:uint bytes:uint grid_x:uint grid_y:uint grid_z:uint block_x:uint block_y:uint block_z:uint "
    "registers:uint shared_bytes:uint",
    "Call": "start:time duration:uint name:uint thread:uint correlation:uint",
    "Mark": "time:time begins:uint name:uint thread:uint key:uint",
    "Span": "start:time duration:uint",
    "Column": "counter:uint values:f*",
    "Value": "metric:uint value:d",
    "Frame": "caller:uint file:uint function:uint module:uint instance:uint line:uint address:uint",
    "Operator": "parent:uint name:uint inputs:uint",
    "Labelled": f"correlation:uint {ORIGIN}",
    "Captured": f"capture:uint name:uint grid_x:uint grid_y:uint grid_z:uint {ORIGIN}",
    "Sample": "time:time thread:uint frame:uint",
    "Turn": f"time:time thread:uint {PURPOSE}",
    "Node": f"{PURPOSE} turn:uint id:uint",
    "Instruction": "hlo:text called:text operands:text callers:text sources:text",
    "NcclCall": "name:text communicator:uint bytes:uint peer:int",
    "Communicator": "hash:uint ranks:uint",
}
RECORDS = {
    "Start": f"time:time writer:text host:text {PLACEMENT} keep_startup:uint without_counters:uint",
    "Device": "gpu:uint name:text uuid:text pci_address:text index:int? major:int? minor:int? sms:int? "
    "threads_per_sm:int? registers_per_sm:int? shared_bytes_per_sm:int? warp_size:int? memory_bytes:d? vendor:uint "
    "max_clock_mhz:d? memory_clock_mhz:d? memory_bus_bits:int?",
    "Process": f"pid:uint {PLACEMENT}",
    "Names": "names:text*",
    "Activity": "process:uint work:Work* calls:Call* marks:Mark* dropped:uint turns:Turn* nodes:Node*",
    "Window": "process:uint time:time opens:uint requested:uint",
    "Burst": "gpu:uint untraced:uint spans:Span* columns:Column* dropped:uint",
    "Telemetry": "gpu:uint time:time values:Value*",
    "Xid": "gpu:uint time:time code:int",
    "Note": "text:text id:text",
    "End": "time:time",
    "Labels": "process:uint frames:Frame* inputs:int** operators:Operator* calls:Labelled* captured:Captured* "
    "samples:Sample*",
    "Payloads": "process:uint instructions:Instruction* exchanges:NcclCall** communicators:Communicator* "
    "lost_names:uint lost_payloads:uint",
}
# Fields that earlier writers lack. A record that is not given one ends before it.
ADDED = {"without_counters", "vendor", "id", "max_clock_mhz", "memory_clock_mhz", "memory_bus_bits", "turns", "nodes"}
TYPES = [None, *RECORDS]
FIELDS = {name: [field.split(":") for field in fields.split()] for name, fields in {**PARTS, **RECORDS}.items()}


class Reader:
    def __init__(self, data):
        self.data, self.at, self.time = data, 0, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def uint(self):
        value, shift = 0, 0
        while self.data[self.at] >= 0x80:
            value, shift = value | (self.take(1)[0] & 0x7F) << shift, shift + 7
        return value | self.take(1)[0] << shift

    def get(self, kind):
        if kind == "uint":
            return self.uint()
        if kind[-1] == "?":
            return self.get(kind[:-1]) if self.uint() else None
        if kind[-1] == "*":
            return [self.get(kind[:-1]) for _ in range(self.uint())]
        if kind == "int":
            folded = self.uint()
            return (folded >> 1) ^ -(folded & 1)
        if kind == "time":
            self.time += self.get("int")
            return self.time
        if kind == "text":
            return self.take(self.uint()).decode()
        if kind in "fd":
            return struct.unpack("<" + kind, self.take(struct.calcsize(kind)))[0]
        present = ((name, inner) for name, inner in FIELDS[kind] if name not in ADDED or self.at < len(self.data))
        return SimpleNamespace(type=kind, **{name: self.get(inner) for name, inner in present})


class Writer:
    def __init__(self):
        self.data, self.time = bytearray(), 0

    def uint(self, value):
        while value >= 0x80:
            self.data.append(value & 0x7F | 0x80)
            value >>= 7
        self.data.append(value)

    def put(self, kind, value):
        if kind[-1] in "?*":
            items = (value or []) if kind[-1] == "*" else [] if value is None else [value]
            self.uint(len(items))
            for item in items:
                self.put(kind[:-1], item)
        elif kind == "uint":
            self.uint(value or 0)
        elif kind == "int":
            self.uint(value << 1 ^ value >> 63)
        elif kind == "time":
            self.put("int", value - self.time)
            self.time = value
        elif kind == "text":
            self.blob((value or "").encode())
        elif kind in "fd":
            self.data += struct.pack("<" + kind, value)
        else:
            for name, inner in FIELDS[kind]:
                if name not in ADDED or hasattr(value, name):
                    self.put(inner, getattr(value, name, None))

    def blob(self, data):
        self.uint(len(data))
        self.data += data


def record(type, **fields):
    """Fields that are left out are zero, empty or absent."""
    return SimpleNamespace(type=type, **fields)


def frame(data, level=3):
    packed = ctypes.create_string_buffer(2 * len(data) + 100)
    size = ZSTD.ZSTD_compress(packed, ctypes.c_size_t(len(packed)), bytes(data), ctypes.c_size_t(len(data)), level)
    return struct.pack("<I", size) + packed.raw[:size]


def encode(records):
    out = Writer()
    for item in records:
        body = Writer()
        body.put(item.type, item)
        out.uint(TYPES.index(item.type))
        out.blob(body.data)
    return out.data


def write(path, records, level=3):
    path.write_bytes(HEADER + frame(encode(records), level))
    return path


def unpacked(path):
    """The bytes of all whole frames."""
    data, at, parts = path.read_bytes(), len(HEADER), []
    assert data.startswith(HEADER)
    while (end := at + 4 + int.from_bytes(data[at : at + 4], "little")) <= len(data):
        packed, at = data[at + 4 : end], end
        part = ctypes.create_string_buffer(ZSTD.ZSTD_getFrameContentSize(packed, ctypes.c_size_t(len(packed))))
        ZSTD.ZSTD_decompress(part, ctypes.c_size_t(len(part)), packed, ctypes.c_size_t(len(packed)))
        parts.append(part.raw)
    return b"".join(parts)


def read(path, *types):
    """The records of those types, or all of them."""
    source, records = Reader(unpacked(path)), []
    while source.at < len(source.data):
        type, body = TYPES[source.uint()], source.take(source.uint())
        if type in types or not types:
            records.append(Reader(body).get(type))
    return records


def copy_without(path, to, *types):
    """Drops the records of those types, without decoding any."""
    source, kept = Reader(unpacked(path)), bytearray()
    while (start := source.at) < len(source.data):
        type, _ = TYPES[source.uint()], source.take(source.uint())
        if type not in types:
            kept += source.data[start : source.at]
    to.write_bytes(HEADER + frame(kept))
    return to
