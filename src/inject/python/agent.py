"""The agent's Python side. It shows the library known things, so that the library relies only on what it read right.

Each task runs once, on a thread of gpuwhy's own and in a namespace of its own, and returns why it failed, or "".
"""

import atexit
import sys
from _thread import allocate_lock

TYPE_CHECKING = False  # importing typing would take milliseconds
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NOT_YET = "not yet"


def check_stacks(read_stack: "Callable[[], str]") -> str:
    def innermost() -> "tuple[str, list[str]]":
        read, frame = read_stack(), sys._getframe()
        return read, [f"{each.f_code.co_name}:{each.f_lineno}" for each in (frame, frame.f_back) if each]

    read, (inner, outer) = innermost()
    name, _, line = inner.partition(":")
    return "" if read.split()[:2] == [f"{name}:{int(line) - 1}", outer] else "its frames are not laid out as usual"


def show_operands(_: object) -> str:
    """Opens a range whose arguments src/inject/pytorch/layout.cpp knows."""
    torch = sys.modules.get("torch")
    if torch is None or getattr(torch.__spec__, "_initializing", False):
        return NOT_YET
    first = torch.empty_strided((2, 3, 5), (1, 2, 6), dtype=torch.float64, device="cpu")
    second = torch.empty_strided((1, 1, 1, 1, 2, 3), (6, 6, 6, 6, 3, 1), dtype=torch.int16, device="cpu")
    addresses = id(first), id(torch.Tensor), id(torch.nn.Parameter)
    autograd = torch._C._autograd
    autograd._record_function_with_args_exit(
        autograd._record_function_with_args_enter(
            "gpuwhy.probe", 0x677075776879, first, second, 1.5, True, [7, 8, 9], *addresses
        )
    )
    return ""


def perform(task: str, argument: "Any") -> str:
    # Python ends a thread that wants the GIL back while it shuts down, and inside PyTorch that aborts the program.
    busy = allocate_lock()
    wait = busy.acquire
    try:
        with busy:
            atexit.register(wait)
            outcome = globals()[task](argument)
            atexit.unregister(wait)
        return outcome
    except BaseException as error:
        return f"the agent failed with {type(error).__name__}: {error}"
