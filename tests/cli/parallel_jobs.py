"""Simulates jobs of several ranks, and writes a PyTorch trace for each. Times are microseconds."""

import json
import random
from collections import defaultdict

from traces import GEMM, H100, Trace

GENERIC = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"
SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"


class Job:
    """`now` has the time at which each rank is free."""

    def __init__(self, size, device=H100):
        self.ranks = range(size)
        self.traces = [Trace(device, rank) for rank in self.ranks]
        self.now = [1000.0] * size
        self.step_start = list(self.now)
        self.steps = 0

    def run(self, rank, kernel, end, op, stream=7, **args):
        trace, start = self.traces[rank], self.now[rank]
        trace.host = start - 3
        trace.add("cpu_op", op, start - 3.5, 2)
        trace.kernel(kernel, end - start, stream=stream, at=start, **args)
        self.now[rank] = end

    def compute(self, length, kernel=GEMM, op="aten::mm", ranks=None):
        """`length` may be a function of the rank."""
        for rank in self.ranks if ranks is None else ranks:
            self.run(rank, kernel, self.now[rank] + (length(rank) if callable(length) else length), op)

    def collective(self, name, transfer, sent=0, received=None, ranks=None, purpose="undefined"):
        """The sizes are bytes, or functions of the rank."""
        ranks = list(self.ranks if ranks is None else ranks)
        end = max(self.now[rank] for rank in ranks) + transfer
        for rank in ranks:
            sizes = [size(rank) if callable(size) else size for size in (sent, sent if received is None else received)]
            self.run(rank, GENERIC, end, "record_param_comms", 20, **stated(name, *sizes, ranks, purpose))

    def step(self):
        self.steps += 1
        for rank, trace in enumerate(self.traces):
            start = self.step_start[rank]
            trace.add("user_annotation", f"ProfilerStep#{self.steps}", start - 4, self.now[rank] - start)
        self.step_start = list(self.now)

    def save(self, folder, ranks=None, clocks=lambda rank: 0):
        folder.mkdir(exist_ok=True)
        for rank in self.ranks if ranks is None else ranks:
            trace = self.traces[rank]
            trace.header["distributedInfo"]["world_size"] = len(self.ranks)
            events = [{**event, "ts": event["ts"] + clocks(rank)} for event in trace.events]
            (folder / f"rank{rank}.json").write_text(json.dumps({**trace.header, "traceEvents": events}))
        return folder


def stated(name, sent, received, ranks, purpose="undefined"):
    return {
        "Collective name": name,
        "In msg nelems": sent,
        "Out msg nelems": received,
        "dtype": "Byte",
        "Group size": len(ranks),
        "Process Group Name": purpose,
        "Process Group Description": purpose,
        "Process Group Ranks": str(list(ranks)),
    }


def simulate(size, body, steps=3, **options):
    job = Job(size, **options)
    for _ in range(steps):
        body(job)
        job.step()
    return job


def order_of(schedule, stage, stages, microbatches):
    """The passes of one stage: 1 is forward and -1 backward."""
    ahead = microbatches if schedule == "gpipe" else min(stages - 1 - stage, microbatches)
    return [1] * ahead + [1, -1] * (microbatches - ahead) + [-1] * ahead


def pipeline(stages, microbatches, schedule="gpipe", weights=None, replicas=1, told="ranges", wire=lambda link: 50):
    """A forward pass takes 10 ms times its stage's weight, and a backward pass twice that.

    `told` is what the trace says of a message: only its kernel's name, also its direction in a range, or all.
    """

    def message(job, rank, peer, name, ready):
        group = range(rank - rank % stages, rank - rank % stages + stages)
        args = stated(name, 16_000_000, 16_000_000, group, "mesh_pp") if told == "all" else {}
        args.update({"Dst Rank" if name == "send" else "Src Rank": peer} if args else {})
        end = max(job.now[rank], ready) + wire(min(rank, peer) % stages)
        job.run(rank, SEND_RECV, end, "nccl:coalesced" if told == "name" else f"nccl:{name}", 20, **args)

    def step(job):
        passes = {rank: order_of(schedule, rank % stages, stages, microbatches) for rank in job.ranks}
        sent = defaultdict(list)
        while any(passes.values()):
            for rank, left in passes.items():
                receives = left and 0 <= rank % stages - left[0] < stages
                if not left or (receives and not sent[rank, left[0]]):
                    continue
                way = left.pop(0)
                if receives:
                    message(job, rank, rank - way, "recv", sent[rank, way].pop(0))
                job.compute((10_000 if way == 1 else 20_000) * (weights[rank % stages] if weights else 1), ranks=[rank])
                if 0 <= rank % stages + way < stages:
                    sent[rank + way, way].append(job.now[rank])
                    message(job, rank, rank + way, "send", 0)
        job.collective("allreduce", 30, 4)

    return simulate(stages * replicas, step)


def batched_pipeline(stages, microbatches):
    """1F1B as Megatron runs it: both ends block, and a send shares its kernel with the next receive from that peer."""
    chance = random.Random(0)

    def program(stage):
        """Each item is a pass's length, or the neighbour to exchange with."""
        ahead = min(stages - 1 - stage, microbatches)
        up, down, forward, backward = ("peer", stage - 1), ("peer", stage + 1), ("pass", 10_000), ("pass", 20_000)
        steady = [forward, down, backward, up] * (microbatches - ahead)
        items = [up, forward, down] * ahead + [up] + steady + [down, backward, up] * ahead
        return [(what, value) for what, value in items if what == "pass" or 0 <= value < stages]

    def step(job):
        left = [program(stage) for stage in job.ranks]
        while any(left):
            for stage, items in enumerate(left):
                if items and items[0][0] == "pass":
                    job.compute(items.pop(0)[1] * chance.uniform(0.99, 1.01), ranks=[stage])
                elif items and left[peer := items[0][1]][:1] == [("peer", stage)]:
                    end = max(job.now[stage], job.now[peer]) + 50
                    for rank in (stage, peer):
                        left[rank].pop(0)
                        job.run(rank, SEND_RECV, end, "nccl:coalesced", 20)
        job.collective("allreduce", 30, 4)

    return simulate(stages, step)
