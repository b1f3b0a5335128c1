"""The real book: no local paths, no needless runs, and drift when the mathematics changes."""

import shutil
import sys

import pytest
from scipy.io import loadmat

pytestmark = pytest.mark.slow


def test_no_output_names_a_local_path(default_report, checkout):
    outputs = default_report.read_files("figures") | default_report.read_files("book/_build/html")
    outputs["the PDF's text"] = default_report.read_pdf_text().encode()
    for path in (default_report.root.parent, checkout.root, sys.prefix, sys.base_prefix + "/lib"):
        assert [name for name, content in outputs.items() if f"{path}/".encode() in content] == []


def test_the_pdf_has_no_overfull_line_and_the_audio_is_saved_as_asked(default_report):
    assert "Overfull" not in default_report.pdf.with_suffix(".log").read_text("utf-8")
    saved = loadmat(default_report.figures / "denoised_audio.mat")
    assert (saved["Ytest"].shape, saved["fs"].item()) == ((24697, 1), 8820)


def test_a_prose_edit_runs_no_notebook(report):
    report.replace_text("book/task1.md", "as was to be shown", "as we set out to show")
    assert report.parse_run_reasons(report.run_command("build", "book", program="jupyter-book")) == {}
    assert "as we set out to show" in report.read_page("task1")


def test_one_per_cent_in_the_soft_threshold_is_detected(empty_report, checkout):
    report = empty_report
    shutil.copyfile(checkout.notebooks / "task2.py", report.notebooks / "task2.py")
    body = """
        from lassobook.lasso import plain_sweeps
        out.number("kept", plain_sweeps([3.0], [[1.0]], 1.0, 1).w[0])
    """
    report.write_notebook("unchecked", body)
    report.run_command("accept")
    shutil.copytree(checkout.root / "analysis" / "lassobook", report.root / "code" / "lassobook")
    environment = {"PYTHONPATH": str(report.root / "code")}
    report.run_command("check", env=environment)
    report.replace_text("code/lassobook/lasso/kernels/update.py", "copysign(lam,", "copysign(1.01 * lam,")
    # The notebook's own check fails first. Without that notebook, the comparison detects the change.
    assert "check one_sweep failed" in report.run_command("check", env=environment, status=2)
    (report.notebooks / "task2.py").unlink()
    assert "unchecked: number kept: was 2.0, now 1.99" in report.run_command(
        "check", env=environment, status=1
    )
