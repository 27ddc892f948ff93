"""Scripts for tests/fake_cuda/nvtx_program.cpp, in the ways in which XLA and NCCL use NVTX."""

from contextlib import contextmanager

from harness import BUILD

PROGRAM = BUILD / "tests/bin/fake_nvtx_program"
INT, UINT64, SIZE, STRING = 5, 18, 22, 80  # NVTX's types of entries
HASH, RANKS = "NCCL communicator ID", "No. of ranks"


class Script:
    def __init__(self):
        self.steps, self.schemas = [], set()

    def add(self, *words):
        self.steps.append("".join(f"{word}\0" for word in words) + "\0")

    def command(self, path):
        path.write_text("".join(self.steps))
        return [PROGRAM, path]

    def string(self, domain, text):
        key = f"string{len(self.steps)}"
        self.add("domain", domain)
        self.add("string", key, text)
        return key

    def payload(self, entries):
        """Each entry is a name, a type and a value."""
        layout = [word for name, kind, _ in entries for word in (name, kind)]
        if entries and str(layout) not in self.schemas:
            self.schemas.add(str(layout))
            self.add("schema", layout, *layout)
        return [layout, *(value for _, _, value in entries)] if entries else []

    @contextmanager
    def range(self, domain, key, at_start=(), at_end=()):
        self.add("domain", domain)
        self.add("push", key, *self.payload(at_start))
        yield
        self.add("domain", domain)
        self.add("pop", *self.payload(at_end))

    def launch(self, kernel, microseconds=100):
        self.add("launch", kernel, microseconds * 1000)

    @contextmanager
    def capture(self):
        self.add("capture", 1)
        yield
        self.add("capture", 0)

    @contextmanager
    def step(self):
        self.add("domain", "user")
        self.add("plain", "gpuwhy.step")
        yield
        self.add("domain", "user")
        self.add("pop")


class Module:
    """Each instruction is its HLO, and perhaps its sources and the computations that it calls."""

    def __init__(self, script, callers, *instructions):
        self.script, self.thunks = script, {}
        self.title = script.string("TSL", "XlaModule:#hlo_module=jit_step,program_id=1#")
        self.callers = script.string("TSL", f"\n{callers}\n")
        for hlo, sources, called in ((*each, "", "")[:3] for each in instructions):
            name = hlo.split()[0]
            texts = f"Thunk:#hlo_op={name}#", hlo, f"\n{sources}\n", f"\n{called}"
            self.thunks[name] = [script.string("TSL", text) for text in texts]

    def running(self):
        return self.script.range("TSL", self.title, [("Common source locations", STRING, self.callers)])

    def thunk(self, name):
        title, *texts = self.thunks[name]
        names = "HLO", "Source locations", "Called HLO"
        return self.script.range("TSL", title, [(entry, STRING, key) for entry, key in zip(names, texts)])

    def launch(self, name, *kernels):
        with self.thunk(name):
            for kernel in kernels:
                self.script.launch(kernel)


class Nccl:
    """Versions before 2.25 give no hash, call some sizes "Bytes", and end a send with a group of their own."""

    def __init__(self, script, hashes=True):
        self.script, self.hashes = script, hashes

    def range(self, name, *payloads):
        return self.script.range("NCCL", self.script.string("NCCL", f"nccl{name}"), *payloads)

    def init(self, communicator, ranks, name="CommInitRankConfig"):
        size = (RANKS, INT, ranks)
        payloads = ([], [(HASH, UINT64, communicator), size]) if self.hashes else ([("Rank", INT, 0), size], [])
        with self.range(name, *payloads):
            pass

    def call(self, name, communicator, size, *kernels, peer=None):
        label = "Bytes" if not self.hashes and name in ("Broadcast", "Send", "Recv") else "Message size [bytes]"
        entries = [(HASH, UINT64, communicator)] * self.hashes + [(label, SIZE, size)]
        with self.range(name, entries + [("Peer rank", INT, peer)] * (peer is not None)):
            if peer is not None and not self.hashes:
                with self.group(*kernels):
                    return
            self.launch(kernels)

    @contextmanager
    def group(self, *kernels):
        with self.range("GroupStart"):
            pass
        yield
        with self.range("GroupEnd"):
            self.launch(kernels)

    def launch(self, kernels):
        for kernel in kernels:
            self.script.launch(f"ncclDevKernel_{kernel}")
