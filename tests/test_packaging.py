import os
import re
import subprocess
import sys
import tomllib
import venv
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lassobook.report.publishing.pdf import DEBIAN_PACKAGES

CONDA_NAMES = {
    "jupyter_client": "jupyter-client",
    "matplotlib-base": "matplotlib",
    "pysoundfile": "soundfile",
}


def read_project_table(checkout):
    return tomllib.loads((checkout.root / "pyproject.toml").read_text())["project"]


def test_conda_environment_lists_the_same_requirements(checkout):
    *conda, pip = yaml.safe_load((checkout.root / "environment.yml").read_text())["dependencies"]
    listed = [Requirement(line) for line in conda + pip["pip"] if not re.match(r"pip$|python=|--", line)]
    expected = map(Requirement, read_project_table(checkout)["dependencies"])
    assert {CONDA_NAMES.get(item.name, item.name): item.specifier for item in listed} == {
        item.name: item.specifier for item in expected
    }


def test_every_requirement_is_pinned_to_an_allowed_version(checkout):
    pins = [Requirement(line) for line in (checkout.root / "requirements.txt").read_text().splitlines()]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    metadata = read_project_table(checkout)
    expected = chain(metadata["dependencies"], *metadata["optional-dependencies"].values())
    assert [
        item
        for item in map(Requirement, expected)
        if versions[canonicalize_name(item.name)] not in item.specifier
    ] == []


def test_make_installs_the_tex_packages_that_the_command_recommends(checkout):
    assert f"TEX_PACKAGES := {DEBIAN_PACKAGES}\n" in (checkout.root / "Makefile").read_text()


def test_every_file_names_the_same_python_version(checkout):
    version = (checkout.root / ".python-version").read_text().strip()
    assert re.fullmatch(r"3\.\d+", version)
    config = tomllib.loads((checkout.root / "pyproject.toml").read_text())
    assert config["project"]["requires-python"] == f"=={version}.*"
    assert config["tool"]["ruff"]["target-version"] == f"py{version.replace('.', '')}"
    assert config["tool"]["mypy"]["python_version"] == version
    assert f"- python={version}\n" in (checkout.root / "environment.yml").read_text()
    assert f"container: python:{version}-" in (checkout.root / ".github/workflows/report.yml").read_text()
    for name in ("README.md", "docs/commands.md"):
        assert f"uv tool install --python {version} " in (checkout.root / name).read_text()


@pytest.fixture
def run_make(checkout, tmp_path):
    """Returns a function that makes the environment for a Python version, with uv's download turned off."""
    for name in ("Makefile", "requirements.txt"):
        (checkout.root / name).copy_into(tmp_path)
    (tmp_path / ".uv" / "bin").mkdir(parents=True)
    (tmp_path / ".uv" / "bin" / "uv").symlink_to(Path(sys.executable).with_name("uv"))

    def make_environment(version):
        (tmp_path / ".python-version").write_text(f"{version}\n")
        environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
        command = ["make", f".venv/python-{version}"]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return make_environment


def test_make_replaces_the_environment_of_the_previous_release(run_make, tmp_path):
    environment, version = tmp_path / ".venv", "{}.{}".format(*sys.version_info)
    venv.create(environment)
    (environment / "installed").touch()
    assert run_make(version).returncode == 0
    assert not (environment / "installed").exists()
    assert f"version_info = {version}" in (environment / "pyvenv.cfg").read_text()


def test_make_says_how_to_get_a_missing_python(run_make):
    result = run_make("3.99")
    (message,) = [line for line in result.stderr.splitlines() if not line.startswith("make")]
    assert result.returncode != 0
    assert "needs Python 3.99" in message and "python.org" in message
