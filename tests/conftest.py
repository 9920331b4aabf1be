from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def real():
    """The path of a real data file. The files are not part of the repository."""

    def path(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"needs the real data file ../shared/data/{name}")
        return SHARED_DATA / name

    return path
