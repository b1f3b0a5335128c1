"""The hand-in: an allow-list of the results, the sources that produced them, the package and its set-up."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lassobook.errors import InputError
from lassobook.report.execution import list_notebook_files, read_included_results, read_publishable_source
from lassobook.report.layout import Report, ReportLayout, list_paths, map_paths
from lassobook.report.params_file import set_params
from lassobook.report.publishing.build import build_report, list_document_sources
from lassobook.report.results import store
from lassobook.report.template.installation import read_package_files, read_setup_files
from lassobook.report.template.manifest import FORMAT, MANIFEST_NAME, Manifest, read_manifest
from lassobook.report.templating import render_template
from lassobook.report.zip_file import create_zip

_AUTHOR_REQUIREMENTS = "requirements-notebooks.txt"  # The Makefile installs this file if it exists.
_REQUIREMENT_BY_NAME = re.compile(rb"[A-Za-z0-9][^/\\@]*")


@dataclass(frozen=True)
class Submission:
    """What `write_submission` wrote. Names are relative to the archive or to the report directory."""

    packed: list[str]
    data_paths: list[str]
    omitted: list[str]
    separate_pdf: Path | None


def write_submission(report: Report, *, separate_pdf: bool = False) -> Submission:
    """Bring both formats up to date, and replace submission.zip in one step.

    Parameters
    ----------
    report : Report
    separate_pdf : bool
        Write report.pdf beside the archive instead of into it.

    Raises
    ------
    LassobookError
        If the build fails, a reference is broken, or a source names a local directory.
        The previous hand-in is then unchanged.
    """
    layout = report.layout
    with layout.acquire_lock():
        pdf_copy = layout.root / layout.pdf.name
        pdf_record = layout.cache / "submitted-pdf.sha256"
        owns_pdf_copy = (
            pdf_copy.is_file()
            and pdf_record.is_file()
            and store.hash_file(pdf_copy) in pdf_record.read_text()
        )
        if separate_pdf and pdf_copy.exists() and not owns_pdf_copy:
            raise InputError(f"{pdf_copy.name} exists and lassobook did not write it; move or rename it")

        build_report(report, pdf=True, require_references=True)
        notebook_files = list_notebook_files(report)
        source_paths = {*list_document_sources(report), *notebook_files.sources}
        sources = {_get_relative_name(layout, path): read_publishable_source(path) for path in source_paths}
        _reject_local_directories(report, sources)
        results = _read_results(report) | ({} if separate_pdf else {layout.pdf.name: layout.pdf.read_bytes()})
        locations = _assign_setting_locations(report, source_paths)
        data_files = {*notebook_files.data_files, *filter(Path.is_file, locations)} - source_paths
        data_paths = _list_data_paths(layout.root, data_files, locations)
        readme = render_template(
            "submission.txt.jinja", results=sorted(results), data_paths=data_paths, separate_pdf=separate_pdf
        )
        members = {
            **results,
            **sources,
            **{f"analysis/{name}": content for name, content in read_package_files().items()},
            **_create_setup_files(report, locations),
            "README.txt": readme.encode(),
        }

        outputs = {layout.submission: create_zip(members)}
        if separate_pdf:
            outputs[pdf_copy] = layout.pdf.read_bytes()
            with pdf_record.open("a") as record:
                print(store.hash_file(layout.pdf), file=record)
        for target, content in outputs.items():
            (layout.cache / target.name).write_bytes(content)
        for target in outputs:
            (layout.cache / target.name).replace(target)
        if owns_pdf_copy and not separate_pdf:
            pdf_copy.unlink()  # It would be older than the PDF in the archive.
        omitted = _list_omitted(layout, layout.root, {*outputs, *(layout.root / name for name in members)})
        return Submission(sorted(members), data_paths, list(omitted), pdf_copy if separate_pdf else None)


def _get_relative_name(layout: ReportLayout, path: Path) -> str:
    normalized = Path(os.path.normpath(path))
    if not normalized.is_relative_to(layout.root):
        raise InputError(f"the report uses {path}, which is outside the report directory; move it inside")
    return normalized.relative_to(layout.root).as_posix()


def _read_results(report: Report) -> dict[str, bytes]:
    entries = [
        entry
        for results in read_included_results(report).values()
        for entry in results.get("mat", {}).values()
    ]
    paths = [report.layout.resolve_address(address) for entry in entries for address in entry["files"]]
    return {path.name: path.read_bytes() for path in paths}


def _assign_setting_locations(report: Report, packed_paths: set[Path]) -> dict[Path, str]:
    """Return the relative path at which the unpacked report expects each path of the settings.

    It is the file name alone, unless the file is packed or two different files have that name.
    """
    paths = sorted(set(list_paths(dict(report.settings))))
    name_counts = Counter(path.name for path in paths)
    locations = {}
    for number, path in enumerate(paths, 1):
        if path in packed_paths:
            locations[path] = _get_relative_name(report.layout, path)
        else:
            locations[path] = path.name if name_counts[path.name] == 1 else f"data-{number}/{path.name}"
    return locations


def _list_data_paths(root: Path, data_files: set[Path], setting_locations: Mapping[Path, str]) -> list[str]:
    """Return where the unpacked report looks for each of `data_files`."""
    names = set()
    for path in data_files:
        if parent := next((parent for parent in (path, *path.parents) if parent in setting_locations), None):
            names.add((setting_locations[parent] / path.relative_to(parent)).as_posix())
        else:
            names.add(path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name)
    return sorted(names)


def _reject_local_directories(report: Report, sources: Mapping[str, bytes]) -> None:
    directories = {
        report.layout.root,
        Path("~").expanduser(),
        *(path.parent for path in list_paths(dict(report.settings))),
    }
    alternatives = b"|".join(re.escape(os.fsencode(path)) for path in directories if path.name)
    for name, content in sorted(sources.items()):
        if match := re.search(rb"(?<![\w.])(?:%b)(?![\w-])" % alternatives, content):
            line = content.count(b"\n", 0, match.start()) + 1
            raise InputError(
                f"{name}:{line}: the local directory {os.fsdecode(match[0])} would be handed in;"
                " use a relative path, or put the path in analysis/params.yml"
            )


def _create_setup_files(report: Report, setting_locations: Mapping[Path, str]) -> dict[str, bytes]:
    layout, files = report.layout, read_setup_files()
    # params.yml is written from the values, because the author's file may hold local paths in comments too.
    settings = map_paths(dict(report.settings), setting_locations.__getitem__)
    author = list(report.authors) if len(report.authors) > 1 else report.author
    files["analysis/params.yml"] = set_params(b"", {"author": author, **report.page_settings, **settings})
    files[MANIFEST_NAME] = Manifest(FORMAT, read_manifest(layout.root).template).serialize()
    pins = files["requirements.txt"].splitlines()
    lines = [
        line.partition(b"#")[0].strip()
        for path in (layout.root / "requirements.txt", layout.root / _AUTHOR_REQUIREMENTS)
        if path.is_file()
        for line in path.read_bytes().splitlines()
    ]
    if additions := [line for line in lines if line not in pins and _REQUIREMENT_BY_NAME.fullmatch(line)]:
        files[_AUTHOR_REQUIREMENTS] = b"\n".join([*additions, b""])
    return files


def _list_omitted(layout: ReportLayout, directory: Path, written: set[Path]) -> Iterator[str]:
    """Yield the entries of `directory` that are not in `written`. A wholly omitted directory is one entry."""
    parents = {parent for path in written for parent in path.parents}
    for path in sorted(directory.glob("[!.]*")):
        if path in parents:
            yield from _list_omitted(layout, path, written)
        elif path not in written and path != layout.build and path.name != "__pycache__":
            yield path.relative_to(layout.root).as_posix() + ("/" if path.is_dir() else "")
