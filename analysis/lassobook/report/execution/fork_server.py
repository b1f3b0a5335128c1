"""A script that imports third-party modules once, and forks a kernel process for each request.

Each line of standard input is a JSON object with the "modules" to preload and, optionally, the "request" file
and the "log" file of a kernel, whose process id is then printed. The server imports nothing of this package,
so that every kernel loads the current code.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path


@cache
def preload_module(name: str) -> None:
    """Import the module `name`, and do the initialization that it defers to its first use."""
    module = import_module(name)
    if name == "numba":
        module.njit("void()")(lambda: None)  # loads the typing and lowering registries


def serve_requests() -> dict[str, str] | None:
    """Return the message in a forked child, and None in the server at the end of its input."""
    gc.disable()  # Imports create almost no garbage, and a collection would copy shared pages.
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # ipykernel then skips its slow debugger.
    for line in sys.stdin:
        message = json.loads(line)
        for module in message["modules"]:
            with suppress(Exception):  # The notebook that imports the module reports the error.
                preload_module(module)
        if "request" not in message:
            continue
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        gc.freeze()
        if process_id := os.fork():
            print(f"\npid {process_id}", flush=True)
        else:
            gc.enable()
            return message
    return None


if __name__ == "__main__":
    if not (message := serve_requests()):
        os.killpg(0, signal.SIGKILL)  # The server leads the process group of its kernels.
    else:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(message["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
        os.dup2(1, 2)
        import_module("lassobook.report.execution.kernel_main").run_kernel(Path(message["request"]))
