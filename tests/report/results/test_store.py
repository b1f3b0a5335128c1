import pytest

from lassobook.report.layout import ReportLayout
from lassobook.report.results import store


@pytest.mark.parametrize(
    "content", [b"", b'{"number": {"x"', b"[]", b'{"number": {"x": 1}}', b"\xff\xfe\x00"]
)
def test_a_corrupt_results_file_is_not_read_as_empty(tmp_path, content):
    layout = ReportLayout(tmp_path)
    assert store.read_results(layout, "toy") == {}
    (layout.figures / "toy").mkdir(parents=True)
    (layout.figures / "toy" / store.RESULTS_FILE).write_bytes(content)
    with pytest.raises(store.CorruptResultsError, match=r"figures/toy/results\.json is corrupt"):
        store.read_results(layout, "toy")
