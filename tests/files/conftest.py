import pytest

from baselift.data.files.options import FileOptions
from baselift.data.files.reader import open_file


@pytest.fixture
def opened(tmp_path):
    """Write text or bytes to a file, and open it."""

    def write_and_open(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_file(path, FileOptions(**options))

    return write_and_open


@pytest.fixture
def column(opened):
    """Read cells as column x of a semicolon file, whose first value is in row 2."""

    def read(cells, use, **options):
        lines = "".join(f"{value};r\n" for value in cells)
        frame, notices = opened(f"x;other\n{lines}", **options).read({"x": use, "other": "key"})
        return frame["x"].to_list(), notices

    return read
