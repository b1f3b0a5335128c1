"""Migrates a report directory to the installed template, and preserves the author's edits."""

import codecs
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from merge3 import Merge3

from lassobook.report.layout import ReportLayout
from lassobook.report.params_file import add_missing_params, read_params
from lassobook.report.template.creation import write_files
from lassobook.report.template.installation import SETUP_FILE_NAMES, read_files
from lassobook.report.template.manifest import CONFLICT_MARKER, MANIFEST_NAME, read_manifest
from lassobook.report.template.rendering import PARAMS_PATH, create_manifest, render_template_files
from lassobook.report.template.vendoring import WHEEL_PATTERN, create_wheel, get_wheel_path

BACKUP_DIRECTORY_NAME = "upgrade-backup"
# An author's file of one of these names is kept as it is, if the template gains a file of that name.
_AUTHOR_PRECEDENCE = ("README.md", ".github/workflows/report.yml", *SETUP_FILE_NAMES)


@dataclass
class UpgradeResult:
    # "added", "replaced", "merged" or "removed", by relative path.
    actions: dict[str, str] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)
    backup_directory: Path | None = None


def upgrade_report_directory(layout: ReportLayout) -> UpgradeResult:
    """Apply the template's changes since the directory was created or last upgraded.

    An unedited template file is replaced, and an edited one is merged three ways. Every file that changes
    is first copied to `upgrade-backup/N/`. Files that are not the template's are not touched.
    """
    root = layout.root
    read_params(layout.params)  # refuses a directory that is not a report, and malformed YAML
    manifest = read_manifest(root)
    if (root / "analysis" / "lassobook").is_dir():
        return UpgradeResult()  # A checkout or an unpacked hand-in holds the package that it needs.
    with layout.acquire_lock():
        ancestors = {name: text.encode(errors="surrogateescape") for name, text in manifest.files.items()}
        template = render_template_files(manifest.template)
        names = sorted({*ancestors, *template})
        old_wheels = list(root.glob(WHEEL_PATTERN))
        current = read_files(root, [*old_wheels, *(root / name for name in names if (root / name).is_file())])

        updated = {
            name: _update_file(name, ancestors.get(name), current.get(name), template.get(name))
            for name in names
        }
        if get_wheel_path().encode() in (updated["requirements.txt"] or b""):
            updated |= {path.relative_to(root).as_posix(): None for path in old_wheels}
            updated[get_wheel_path()] = create_wheel()
        changes = {name: content for name, content in updated.items() if content != current.get(name)}
        result = UpgradeResult(
            {
                name: _describe_action(current.get(name), content, template.get(name, content))
                for name, content in changes.items()
            },
            [name for name in names if CONFLICT_MARKER in (updated[name] or b"")],
        )
        if originals := {name: current[name] for name in changes if name in current}:
            candidates = (root / BACKUP_DIRECTORY_NAME / str(number) for number in count(1))
            result.backup_directory = next(path for path in candidates if not path.exists())
            write_files(result.backup_directory, originals)
        for name in changes.keys() - (written := {n: c for n, c in changes.items() if c is not None}).keys():
            (root / name).unlink()
        # The manifest is written last, so that an interrupted upgrade can be repeated.
        write_files(root, written)
        serialized = create_manifest(manifest.template, template, result.conflicts).serialize()
        if serialized != manifest.serialize():
            write_files(root, {MANIFEST_NAME: serialized})
    return result


def _update_file(name: str, ancestor: bytes | None, current: bytes | None, new: bytes | None) -> bytes | None:
    """Return the file's content after the upgrade. None stands for an absent file."""
    if current is None:
        return new if ancestor is None else None  # A template file that the author deleted stays deleted.
    ancestor_lines, current_lines, new_lines = map(_split_lines, (ancestor, current, new))
    if new is not None and new_lines in (ancestor_lines, current_lines):
        return current
    if ancestor is not None and current_lines == ancestor_lines:
        return new
    if name == PARAMS_PATH:
        return add_missing_params(current, new or b"")
    if CONFLICT_MARKER in current or (ancestor is None and name in _AUTHOR_PRECEDENCE):
        return current
    if name == ".gitignore":
        return b"".join([*current_lines, *(line for line in new_lines if line not in current_lines)])
    start_marker, _, author_label = CONFLICT_MARKER.partition(b" ")
    merge = Merge3(ancestor_lines, current_lines, new_lines)
    return b"".join(merge.merge_lines(author_label, b"new template", start_marker=start_marker))


def _split_lines(content: bytes | None) -> list[bytes]:
    """Return lines that do not depend on the byte order mark or the line endings that an editor wrote."""
    return [line + b"\n" for line in (content or b"").removeprefix(codecs.BOM_UTF8).splitlines()]


def _describe_action(current: bytes | None, updated: bytes | None, template: bytes | None) -> str:
    if current is None or updated is None:
        return "added" if current is None else "removed"
    return "replaced" if updated == template else "merged"
