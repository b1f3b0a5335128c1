"""Logs the files that a Python subprocess of a notebook opens, such as a worker of joblib or multiprocessing.

The kernel puts this directory on PYTHONPATH. Each record is the open flags, a space, the path and a NUL.
"""

import os
import sys


def log_opened_files(log_path: str) -> None:
    """Append a record to `log_path` for each file that this process opens from now on."""
    logged: set[bytes] = set()

    def handle_event(event: str, arguments: tuple) -> None:
        if event == "open" and not isinstance(path := arguments[0], int) and path != log_path:
            record = b"%d %b\0" % (arguments[2], os.fsencode(os.path.abspath(path)))  # noqa: PTH100
            if record not in logged:
                logged.add(record)
                with open(log_path, "ab") as log:  # noqa: PTH123
                    log.write(record)

    sys.addaudithook(handle_event)


if __name__ == "sitecustomize":
    log_opened_files(os.environ["LASSOBOOK_OPEN_LOG"])
    # Run the module that this one shadows, if there is one.
    sys.path.remove(os.path.dirname(__file__))  # noqa: PTH120
    this_module = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules[__name__] = this_module
