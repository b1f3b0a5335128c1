"""The report from a package that is installed outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
UV = Path(sys.executable).with_name("uv")


def run_uv(*arguments):
    subprocess.run([UV, "-q", *arguments], check=True)


@pytest.fixture
def install_package(checkout, workspace, tmp_path, monkeypatch):
    """Returns a function that installs `source` read-only, and returns an empty workspace that uses it."""
    monkeypatch.setenv("UV_CACHE_DIR", subprocess.check_output([UV, "cache", "dir"], text=True).strip())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def install_source(source):
        report, environment = workspace(tmp_path / "mine"), tmp_path / "environment"
        report.python = environment / "bin" / "python"
        run_uv("venv", "--python", sys.executable, environment)
        run_uv("pip", "install", "--python", report.python, "-c", checkout.root / "requirements.txt", source)
        # Root may write anywhere, so a file blocks each cache directory.
        for package in environment.glob("lib/*/site-packages/lassobook/**/__init__.py"):
            package.with_name("__pycache__").touch()
        return report

    return install_source


def test_a_git_installation_on_one_thread_writes_the_same_bytes(
    checkout, install_package, default_report, default_data
):
    report = install_package(f"git+{checkout.root.as_uri()}")
    report.run_command("new", report.root, *default_data, cwd=report.root.parent)
    log = report.run_command("build", "book", program="jupyter-book", env={"LASSOBOOK_THREADS": "1"})
    assert report.parse_run_reasons(log).keys() == {path.stem for path in checkout.notebooks.glob("*.py")}
    report.run_command("build", report.root, "--pdf", "--strict", cwd=report.root.parent)
    first, second = default_report.read_files("figures"), report.read_files("figures")
    assert [name for name in first | second if first.get(name) != second.get(name)] == []
    assert report.pdf.read_bytes() == default_report.pdf.read_bytes()


def test_a_wheel_upgrades_builds_and_submits_a_directory_of_the_first_release(
    checkout, install_package, run_first_release, tmp_path
):
    run_uv("build", "--wheel", "--out-dir", tmp_path, checkout.root)
    report = install_package(next(tmp_path.glob("*.whl")))
    run_first_release("new", report.root, "-p", "author=Łukasz", "-p", "lambda_user=3")
    manual = subprocess.check_output(
        ["git", "show", "138a7b3:docs/notebooks.md"], cwd=checkout.root, text=True
    )
    (report.notebooks / "extra.py").write_text(manual.split("```python\n")[1].split("```\n")[0])
    (report.book / "extra.md").write_text(manual.split("````markdown\n")[1].split("````\n")[0])
    report.replace_text("book/_toc.yml", "  - file: task2\n", "  - file: task2\n  - file: extra\n")

    assert "run `lassobook upgrade`" in report.run_command("build", "book", program="jupyter-book", status=2)
    report.run_command("upgrade")
    report.run_command("submit", "-p", "appendix=false", "-p", "extra_lambda=10")
    text = report.read_pdf_text()
    assert "Łukasz" in text and "The residual" in text and "the LASSO keeps 3 columns" in text
    assert report.submission.is_file()
