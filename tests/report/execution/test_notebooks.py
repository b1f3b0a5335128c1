"""Reading notebooks without running them."""

import json
import subprocess
import sys

import jupytext
import pytest

from lassobook.report.execution import NotebookError, read_notebooks, read_publishable_source

SOURCE = '# %% tags=["parameters"]\nseed = 1\n\n# %%\nprint(seed)\n'


def read_source(report, source, name="toy.py"):
    (report.notebooks / name).write_bytes(source.encode() if isinstance(source, str) else source)
    return read_notebooks(report)


@pytest.mark.parametrize(
    "source",
    [
        '#%% tags=["parameters"]\nseed = 1\nk = 3\n#%%\nx = 2',
        "# %% Settings tags=['other', 'parameters']\nseed, k = 1, 3\n# %%\nx = 2",
        '# %% {"tags": ["parameters"]}\nseed: int = 1; [k] = [3]\n# %%\nx = 2',
        '\ufeff# %% tags=["parameters"]\r\nseed = 1\r\nk = 3\r\n\r\n# %%\r\nx = 2\r\n',
        '# + tags=["parameters"]\nseed = 1\n\nk = 3\n# -\n\nx = 2',
        '# %% tags=["parameters"]\n%matplotlib inline\nimport os\nseed = 1\nk = 3\n# %%\n!echo\nx = 2',
    ],
)
def test_each_spelling_of_the_parameters_cell_is_found(empty_report, source):
    assert read_source(empty_report, source)["toy"].defaults == {"seed": 1, "k": 3}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('# %% tags=["parameters"]\nk = 1\nseed = 2 * k', r"line 3 \(cell 1\).*literal value to seed"),
        ('# %% tags=["parameters"]\nif True:\n    seed = 2', "line 3.*literal value to seed"),
        ('# %% tags=["parameters"]\nseed, *rest = 1, 2, 3', "line 2.*literal"),
        ('# %% tags=["parameters"]\na = 1\n# %% tags=["parameters"]\nb = 1', "line 4.*got 2"),
        ("# %%\nx = 1\n# %% tags=[parameters]\nseed = 1", "line 3.*not recognized"),
        ('# %% tags=["Parameters"]\nseed = 1', "not recognized"),
        ("# %% [markdown]\n# Title\n\n# %%\nx = 1\n\n# %%\n\nx = 1\ny = (", r"toy.py, line 10 \(cell 3\)"),
        (b"# %%\n# caf\xe9", "not UTF-8"),
    ],
)
def test_a_refusal_names_the_line(empty_report, source, message):
    with pytest.raises(NotebookError, match=message):
        read_source(empty_report, source)


def test_a_module_without_cells_or_a_recorder_is_a_helper(empty_report):
    read_source(empty_report, "def record(out):\n    out = Recorder()\n", "helpers.py")
    assert list(read_source(empty_report, "out = Recorder()\n", "plain.py")) == ["plain"]


def test_an_ipynb_file_beside_a_script_must_be_paired_or_equal(empty_report):
    document = jupytext.reads(SOURCE, fmt="py:percent")
    document.metadata.clear()
    assert read_source(empty_report, json.dumps(document), "toy.ipynb")["toy"].defaults == {"seed": 1}
    assert read_source(empty_report, SOURCE)["toy"].path.name == "toy.py"
    with pytest.raises(NotebookError, match=r"differs from toy\.py"):
        read_source(empty_report, SOURCE + "print(2)")
    document.metadata["jupytext"] = {"formats": "ipynb,py:percent"}
    assert read_source(empty_report, json.dumps(document), "toy.ipynb")["toy"].path.name == "toy.py"
    with pytest.raises(NotebookError, match="Jupytext cannot read it"):
        read_source(empty_report, "{", "toy.ipynb")


def test_a_published_ipynb_file_has_no_stored_output(tmp_path):
    document = jupytext.reads(SOURCE, fmt="py:percent")
    document.cells[1].outputs = [{"output_type": "stream", "name": "stdout", "text": "private"}]
    (tmp_path / "toy.ipynb").write_text(json.dumps(document))
    published = read_publishable_source(tmp_path / "toy.ipynb")
    assert b"private" not in published and b"print(seed)" in published and b'"parameters"' in published


def test_an_up_to_date_check_imports_no_notebook_library(empty_report, build):
    empty_report.write_notebook("toy", "out.number('x', seed)", "seed = 1")
    build(empty_report)
    program = (
        "import sys, pathlib, lassobook.project as project, lassobook.report.execution as execution;"
        "assert execution.update_results(project.open_report(pathlib.Path())) == [];"
        "print(sorted(sys.modules.keys() & {'jupytext', 'nbformat', 'papermill', 'IPython', 'numpy'}))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=empty_report.root).strip() == b"[]"
