"""A notebook outside a build, in a real Jupyter kernel and as a script."""

import os
import sys
from contextlib import contextmanager

import jupytext
import pytest
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

pytestmark = pytest.mark.slow

BODY = """
    import helpers
    total = seed + helpers.VALUE + out.upstream("first")["x"] + int(open("x.txt").read())
    out.number("total", total)
    print(total)
"""


class CurrentInterpreter(KernelManager):
    kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])


@contextmanager
def open_kernel(cwd, ipython_directory, **environment):
    """Yield a function that runs a cell, and returns the text of its outputs and their MIME types."""
    manager = CurrentInterpreter()
    manager.start_kernel(cwd=cwd, env={**os.environ, "IPYTHONDIR": str(ipython_directory), **environment})
    client = manager.client()

    def run_cell(source):
        contents = []
        client.execute_interactive(
            source, timeout=120, output_hook=lambda item: contents.append(item["content"])
        )
        return "".join(
            item.get("text") or item.get("evalue") or " ".join(item.get("data", ())) for item in contents
        )

    try:
        client.start_channels()
        client.wait_for_ready(120)
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture
def toy(empty_report, build):
    empty_report.write_notebook("first", "out.number('x', 300)")
    build(empty_report)
    empty_report.params.write_text("seed: 1\n")
    (empty_report.notebooks / "helpers.py").write_text("VALUE = 20")
    (empty_report.root / "x.txt").write_text("4000")
    empty_report.write_notebook("toy", BODY, "seed = 9")
    return empty_report


def read_cells(report):
    return [cell.source for cell in jupytext.read(report.notebooks / "toy.py").cells]


def test_a_notebook_runs_with_the_inputs_of_a_build_and_writes_nothing(toy, tmp_path):
    before = toy.read_files("figures")
    parameters, body = read_cells(toy)
    with open_kernel(toy.notebooks, tmp_path) as run_cell:
        run_cell(parameters)
        assert run_cell(body) == run_cell(body) != ""
        assert run_cell("print(total)") == "4321\n"
        figure = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nout.figure('line', plt.gcf())"
        assert "image/svg+xml" in run_cell(figure)

        toy.params.write_text("seed: 2\n")
        assert run_cell(parameters) == "Settings of the report: seed = 2\n"
        run_cell("seed = 5")  # an experiment, which is not overridden
        assert run_cell("print(seed)") == "5\n"
    assert toy.read_files("figures") == before


def test_a_kernel_in_another_directory_finds_the_report_by_the_file_name(toy, tmp_path):
    parameters, body = read_cells(toy)
    with open_kernel(tmp_path, tmp_path) as run_cell:
        run_cell(parameters)
        run_cell("twice = 2 * seed")
        assert "no report directory contains this notebook" in run_cell(body)
        run_cell(f"__vsc_ipynb_file__ = {str(toy.notebooks / 'toy.py')!r}")
        assert "code before Recorder() used the default of seed" in run_cell(body)
        run_cell(parameters)
        run_cell("twice = 2 * seed")
        run_cell(body)
        assert run_cell("print(twice, total)") == "2 4321\n"


def test_a_helper_can_be_imported_before_the_recorder_exists(toy, tmp_path):
    with open_kernel(toy.root, tmp_path) as run_cell:
        source = "from lassobook.report.record import Recorder\nfrom helpers import VALUE\nprint(VALUE)"
        assert run_cell(source) == "20\n"


def test_a_notebook_runs_as_a_script(toy, tmp_path):
    assert "4321" in toy.run_command(toy.notebooks / "toy.py", program="python", cwd=tmp_path).splitlines()
