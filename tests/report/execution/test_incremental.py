"""A stateful property test: after any sequence of actions, a build equals a clean one and loses no file."""

import random
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from lassobook.project import open_report
from lassobook.report.execution import outputs, update_results
from lassobook.report.layout import ReportLayout
from lassobook.report.publishing import submission

# Expressions that a notebook can record, each with a different kind of input.
EXPRESSIONS = (
    "seed",
    "open('data/a.txt').read()",
    "__import__('helpers').VALUE",
    "sorted(path.name for path in Path('data').glob('*.txt'))",
    "Path('data/b.txt').exists() and Path('data/b.txt').read_text()",
)


class ReportMachine:
    """Applies an author's actions to a report directory, and remembers the author's files."""

    def __init__(self, report, generator, monkeypatch, tmp_path):
        self.report, self.random, self.monkeypatch, self.tmp_path = report, generator, monkeypatch, tmp_path
        self.numbers = count(1)
        self.author_files = {}
        # name -> (expression, upstream name or None, name of its .mat file). Upstream names come earlier.
        self.notebooks = {}
        self.write_file("data/a.txt", "0")
        self.write_file("analysis/notebooks/helpers.py", "VALUE = 0")
        self.add_notebook()
        self.add_notebook()

    def write_file(self, name, text):
        path = self.report.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.author_files[name] = text.encode()

    def write_notebooks(self):
        for path in self.report.notebooks.glob("n*.py"):
            path.unlink()
        for name, (expression, upstream, mat_name) in self.notebooks.items():
            upstream_value = f"out.upstream(str({upstream!r}))['x']" if upstream in self.notebooks else ""
            body = f"""
                from pathlib import Path
                out.text("x", text := repr([{expression}, {upstream_value}]))
                out.data("{mat_name}", dict(text=text))
                out.mat("{mat_name}.mat", size=len(text))
            """
            self.report.write_notebook(name, body, "seed = 0")

    def draw_notebook(self, earlier_names):
        upstream = self.random.choice([None, *earlier_names])
        return self.random.choice(EXPRESSIONS), upstream, f"m{next(self.numbers)}"

    def add_notebook(self):
        if len(self.notebooks) < 3:
            self.notebooks[f"n{next(self.numbers)}"] = self.draw_notebook(list(self.notebooks))

    def edit_notebook(self):
        names = list(self.notebooks)
        index = self.random.randrange(len(names))
        self.notebooks[names[index]] = self.draw_notebook(names[:index])

    def rename_notebook(self):
        renamed = {self.random.choice(list(self.notebooks)): f"n{next(self.numbers)}"}
        self.notebooks = {
            renamed.get(name, name): (expression, renamed.get(upstream, upstream), mat_name)
            for name, (expression, upstream, mat_name) in self.notebooks.items()
        }

    def delete_notebook(self):
        if len(self.notebooks) > 1:
            del self.notebooks[self.random.choice(list(self.notebooks))]

    def edit_input(self):
        number = next(self.numbers)
        name, text = self.random.choice(
            [
                ("data/a.txt", f"{number}"),
                ("data/b.txt", f"{number}"),
                ("analysis/notebooks/helpers.py", f"VALUE = {number}"),
                ("analysis/params.yml", f"seed: {number}"),
            ]
        )
        self.write_file(name, text)

    def delete_input(self):
        if self.author_files.pop("data/b.txt", None):
            (self.report.root / "data/b.txt").unlink()

    def add_author_file(self):
        number, name = next(self.numbers), self.random.choice(list(self.notebooks))
        choices = [f"{name}/own{number}.svg", f"own{number}.mat", f"own{number}/results.json"]
        self.write_file(f"figures/{self.random.choice(choices)}", "{}")

    def delete_output(self):
        if names := sorted(self.report.read_files("figures").keys() - self.author_files.keys()):
            (self.report.root / self.random.choice(names)).unlink()

    def interrupt_build(self):
        """Raise KeyboardInterrupt between two of the moves that publish a notebook's files."""
        moves, last_move, move = count(), self.random.randrange(6), shutil.move

        def move_or_interrupt(*arguments):
            if next(moves) == last_move:
                raise KeyboardInterrupt
            move(*arguments)

        self.write_notebooks()
        with self.monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(outputs.shutil, "move", move_or_interrupt)
            update_results(open_report(self.report.root))

    def build_report(self):
        self.write_notebooks()
        update_results(open_report(self.report.root))

    def compare_with_clean_build(self):
        self.build_report()
        report = open_report(self.report.root)
        assert update_results(report) == []
        clean = ReportLayout(self.report.root, self.tmp_path / f"clean{next(self.numbers)}")
        update_results(replace(report, layout=clean))
        expected = type(self.report)(clean.output_directory).read_files("figures")
        actual = self.report.read_files("figures")
        assert {name: data for name, data in actual.items() if name not in self.author_files} == expected
        return expected

    def submit_report(self):
        """Hand in with a stand-in for the documents, whose typesetting would dominate the test's time."""

        def build_without_documents(report, **_):
            update_results(report)
            report.layout.pdf.parent.mkdir(parents=True, exist_ok=True)
            report.layout.pdf.write_bytes(b"%PDF")

        self.write_notebooks()
        self.monkeypatch.setattr(submission, "build_report", build_without_documents)
        self.monkeypatch.setattr(submission, "list_document_sources", lambda _: [])
        submission.write_submission(open_report(self.report.root))
        with zipfile.ZipFile(self.report.submission) as archive:
            packed = {name: archive.read(name) for name in archive.namelist()}
        clean = self.compare_with_clean_build()
        assert {name: data for name, data in packed.items() if name.endswith(".mat")} == {
            name.removeprefix("figures/"): data for name, data in clean.items() if name.endswith(".mat")
        }
        uses_helper = any("helpers" in expression for expression, _, _ in self.notebooks.values())
        assert ("analysis/notebooks/helpers.py" in packed) == uses_helper
        assert [name for name in packed if name.startswith(("data/", "figures/"))] == []

    def assert_no_file_is_lost(self):
        assert {
            name: (self.report.root / name).read_bytes() for name in self.author_files
        } == self.author_files


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_an_incremental_build_equals_a_clean_one(empty_report, monkeypatch, tmp_path, seed):
    machine = ReportMachine(empty_report, random.Random(seed), monkeypatch, tmp_path)
    actions = [
        machine.add_notebook,
        machine.edit_notebook,
        machine.rename_notebook,
        machine.delete_notebook,
        *[machine.edit_input] * 3,
        machine.delete_input,
        *[machine.add_author_file] * 2,
        machine.delete_output,
        *[machine.interrupt_build] * 2,
        machine.build_report,
        machine.compare_with_clean_build,
        machine.submit_report,
    ]
    # Every action occurs in each round.
    for _ in range(2):
        for action in machine.random.sample(actions, len(actions)):
            print(action.__name__)
            action()
            machine.assert_no_file_is_lost()
    machine.compare_with_clean_build()
    machine.assert_no_file_is_lost()
