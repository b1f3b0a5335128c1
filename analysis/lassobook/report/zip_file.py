"""ZIP files whose bytes depend only on their members."""

import io
import zipfile
from collections.abc import Mapping

_FIXED_TIMESTAMP = (1980, 1, 1, 0, 0, 0)


def create_zip(members: Mapping[str, bytes]) -> bytes:
    """Return a ZIP file of `members`, which maps each relative path to its content."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            member = zipfile.ZipInfo(name, _FIXED_TIMESTAMP)
            member.external_attr = 0o644 << 16
            archive.writestr(member, members[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
