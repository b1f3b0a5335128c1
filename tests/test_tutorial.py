"""Follows docs/tutorial.md under `lassobook serve`, and runs the commands of its workflow in a clone."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

from lassobook.cli import main

# A file is a code block that directly follows its path and a colon.
FILE_BLOCK = re.compile(r"`([\w/]+\.\w+)`:\n\n(`{3,})\w+\n(.*?)^\2$", re.S | re.M)


def run_git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=directory, check=True, capture_output=True)


@pytest.mark.slow
def test_the_paper_builds_and_its_ci_catches_a_changed_value(checkout, workspace, open_preview, tmp_path):
    paper = workspace(tmp_path / "paper")
    assert main(["new", str(paper.root), "--blank"]) == 0
    files = FILE_BLOCK.findall((checkout.root / "docs" / "tutorial.md").read_text(encoding="utf-8"))
    assert len(files) == 7
    with open_preview(paper) as (page, _):
        expect(page.locator("article.bd-article")).to_contain_text("200 synthetic samples")
        (paper.notebooks / "example.py").unlink()
        for name, _, text in files:
            (paper.root / name).parent.mkdir(exist_ok=True)
            (paper.root / name).write_text(text, encoding="utf-8")
        expect(page.locator("article.bd-article")).to_contain_text("gives 9.79 m/s²")
        expect(page.locator("article.bd-article")).to_contain_text("Horologium Oscillatorium")
        expect(page.locator("#lassobook-messages")).to_have_count(0)
    paper.run_command("accept")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the paper"], ["clone", ".", "../clone"]):
        run_git(paper.root, *arguments)

    clone = workspace(tmp_path / "clone")
    clone.python = tmp_path / "environment" / "bin" / "python"
    steps = YAML().load(clone.root / ".github/workflows/report.yml")["jobs"]["report"]["steps"]
    _, install, check, build = (step["run"].split() for step in steps if "run" in step)
    # uv takes pip's arguments, and is ten times faster.
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "environment"], check=True)
    subprocess.run([uv, "-q", *install[2:], "--python", clone.python], cwd=clone.root, check=True)
    assert "No drift" in clone.run_command(*check[1:], program=check[0])
    clone.run_command(*build[1:], program=build[0])
    assert all(text in clone.read_pdf_text() for text in ("gives 9.79", "Huygens", "A pendulum.", "1.74"))
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=clone.root) == b""

    clone.replace_text("data/pendulum.csv", "2.01", "2.10")
    log = clone.run_command(*check[1:], program=check[0], status=1)
    assert "gravity" in log and "Period (s)" in log
