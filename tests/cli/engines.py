"""Builds traces of a serving engine with a small model of known sizes. Times are microseconds."""

from traces import BF16, GEMM, Trace, tensor

LAYERS, WIDTH, HEADS, KV_HEADS, HEAD, INNER = 4, 4096, 32, 8, 128, 16384
PAGED = "void flashinfer::BatchDecodeWithPagedKVCacheKernel<__nv_bfloat16>(Params)"
MATMULS = [(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD), (HEADS * HEAD, WIDTH), (WIDTH, INNER), (INNER, WIDTH)]
WEIGHTS = LAYERS * sum(k * n for k, n in MATMULS)
KV_BYTES = LAYERS * 2 * KV_HEADS * HEAD * 2  # of one token


def launches(rows, keys):
    """Each is an operator, its inputs, its kernel and that one's time, at 2,500 GB/s or 600 TFLOP/s."""
    layer = [
        ("aten::mm", [tensor(rows, k), tensor(k, n)], f"{GEMM}_{k}_{n}", max(2 * k * n / 2.5e6, 2 * rows * k * n / 6e8))
        for k, n in MATMULS
    ]
    layer.insert(1, (None, None, PAGED, max(keys * KV_BYTES / LAYERS / 2.5e6, 3)))
    return layer * LAYERS


class Server(Trace):
    def eager(self, work, pace=0):
        for op, inputs, kernel, length in work:
            self.op(op, inputs, (kernel, length, 132)) if op else self.kernel(kernel, length)
            self.host += pace
        return self

    def replay(self, work):
        link = {"correlation": len(self.events) + 1}
        self.add("cuda_runtime", "cudaGraphLaunch", self.host, 5, link)
        self.gpu = max(self.gpu, self.host + 5)
        self.host += 6
        for _, _, kernel, length in work:
            self.add("kernel", kernel, self.gpu, length, {"device": 0, "stream": 7, **link}, 7)
            self.gpu += length
        return self

    def capture(self, work, named=False):
        """ROCm's launches name their kernel, and CUDA's do not."""
        self.pause(2).add("cuda_runtime", "cudaStreamBeginCapture", self.host - 1, 1)
        first = len(self.events)
        self.eager(work)
        for position, event in enumerate(self.events[first:], first):
            if named and event["name"] == "cudaLaunchKernel":
                event["args"]["kernel"] = self.events[position + 1]["name"]
        self.events[first:] = [event for event in self.events[first:] if event["cat"] != "kernel"]
        self.gpu = self.host
        self.pause(2).add("cuda_runtime", "cudaStreamEndCapture", self.host - 1, 1)
        return self

    def serve(self, name, rows, keys=0, graph=False, pace=0, wait=True):
        self.step_start = self.host
        self.host += 1
        self.replay(launches(rows, keys)) if graph else self.eager(launches(rows, keys), pace)
        self.step(name)
        return self.sync() if wait else self.pause(1)

    def decode(self, batch, length=1000, **options):
        keys = batch * length
        return self.serve(
            f"step[DECODE bs={batch} g_sq={batch} g_sqsq={batch} g_sqsk={keys} g_sk={keys}]", batch, keys, **options
        )

    def prefill(self, batch, tokens, **options):
        return self.serve(f"step[EXTEND bs={batch} toks={tokens}]", tokens, **options)


def generate(trace, batch, prompt, reply, cached=True):
    """As Transformers does it: each pass ends in an argmax, whose token is appended."""
    for made in range(reply):
        rows = batch * (prompt + made if made == 0 or not cached else 1)
        trace.eager(launches(rows, 0))
        trace.op("aten::argmax", [tensor(batch, 32000, dtype=BF16)], ("reduce_kernel<ArgMaxOps<float> >", 5))
        trace.kernel("CatArrayBatchedCopy", 3).sync()
    return trace


def phases(report):
    return {(phase["name"], phase["batch"]): phase for phase in report["gpus"][0]["phases"]}


def plan(report):
    return {entry["action"]: entry for entry in report["plan"]}
