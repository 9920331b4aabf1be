"""A benchmark: settings that are agreed once and then held to."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.settings import Settings

if TYPE_CHECKING:
    from baselift.report.report import Report


class Benchmark(Settings):
    """Every setting of an evaluation, validated once and frozen.

    >>> benchmark = Benchmark(target="churned", split="split", rules={"today": "age >= 50"})
    >>> benchmark.changed(metric="AUC").metric
    'AUC'
    """

    def evaluate(
        self,
        data: Any = None,
        *,
        train: Any = None,
        val: Any = None,
        test: Any = None,
        **changes: Any,
    ) -> Report:
        """Run on one table, or on separate ones. `changes`, such as `predictions`, apply once."""
        from baselift.running import run

        return run(self.changed(**changes), data, {"train": train, "val": val, "test": test})

    def save(self, path: str | Path) -> Path:
        """Write the settings as a commented TOML file."""
        from baselift.toml_file import save

        return save(self, Path(path))

    @classmethod
    def load(cls, path: str | Path, *, allow_code: bool = False) -> Benchmark:
        """Read a TOML file. One that names Python functions needs `allow_code`."""
        from baselift.toml_file import read

        return cls(**read(Path(path), allow_code))


def evaluate(
    data: Any = None, *, train: Any = None, val: Any = None, test: Any = None, **settings: Any
) -> Report:
    """Score trivial baselines on a table, and judge any `predictions` against them.

    `data` is a pandas, Polars or Arrow table, a dict of arrays or a path. Give its `split`
    column, or pass `train`, `val` and `test` separately. The settings are those of `Benchmark`.

    >>> rows = {"y": [1.0, 2.0, 6.0] * 10, "split": ["train"] * 18 + ["test"] * 12}
    >>> evaluate(rows, target="y", split="split", task="regression").strongest
    'mean'
    """
    return Benchmark(**settings).evaluate(data, train=train, val=val, test=test)


def fingerprint(
    data: Any = None, *, train: Any = None, val: Any = None, test: Any = None, **settings: Any
) -> str:
    """The SHA-256 of all that would decide the result of `evaluate` with these arguments."""
    from baselift import running

    return running.fingerprint(
        Benchmark(**settings), data, {"train": train, "val": val, "test": test}
    )
