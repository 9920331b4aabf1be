"""The categories that a model was fitted on, and a pandas column cast to them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any, Literal

import numpy as np
import polars as pl

from baselift.data.task import spelling
from baselift.errors import InputError, listed
from baselift.models.anatomy import Part, library_of, own_names

_MOST_TRIALS = 20_000
_GIVE_PANDAS = "Give a pandas table with the types that it was fitted on, or pass its predictions."


@dataclass(frozen=True)
class Categories:
    levels: Any = ()
    # "closed": a category column of just these levels. "open": others may follow them.
    # "values": plain values, typed as the levels are. "whole": no floats.
    form: Literal["closed", "open", "values", "whole"] = "open"
    garbled: bool = False  # the levels are bytes, cut in the wrong places
    tidied: bool = False  # the values come from a text file, whose reader has typed its cells

    def cast(self, column: Any) -> Any:
        import pandas

        if self.form == "whole":
            whole = column.dtype.kind == "f" and (column % 1 == 0).all()
            return column.astype("int64") if whole else column
        if column.dtype.name == "category" and (
            self.garbled or (self.form == "open" and column.cat.categories.isin(self.levels).any())
        ):
            return column
        codes, found = pandas.factorize(column)
        levels, values = pandas.Index(self.levels), self._as_fitted(found.tolist())
        if self.form == "values":
            same = all(new is old or new == old for new, old in zip(values, found.tolist()))
            return column if same else np.array([*values, np.nan], dtype=object)[codes]
        if self.form == "open" and (
            new := [v for v in dict.fromkeys(values) if v == v and v not in levels]
        ):
            levels = pandas.Index([*levels, *new])
        places = np.append(levels.get_indexer(pandas.Index(values, dtype=object)), -1)
        return pandas.Categorical.from_codes(places[codes], levels)

    def _as_fitted(self, values: list[Any]) -> list[Any]:
        """A file does not say whether 7 or True was text."""
        levels = list(self.levels)
        exact = {level: level for level in levels}
        loose = {(_as_read(level), isinstance(level, str)): level for level in levels}
        if self.tidied:
            texts = [level for level in levels if isinstance(level, str)]
            for level, cell in zip(texts, _as_cells(texts)):
                loose.setdefault((_as_read(cell), not isinstance(cell, str)), level)
            # pandas reads None as missing, and then so was it to the model.
            loose.setdefault(("none", False), np.nan)
        return [exact.get(v, loose.get((_as_read(v), not isinstance(v, str)), v)) for v in values]

    def restored(self, what: str, name: str, texts: Collection[str]) -> Categories:
        """XGBoost cuts text that is not ASCII by characters, but stores it by bytes."""
        levels = sorted(texts)
        sizes = [len(level) for level in levels] == [len(cut) for cut in self.levels]
        if not (sizes and "".join(levels).encode().startswith(b"".join(self.levels))):
            raise InputError(f"{what} does not say which categories {name!r} had. {_GIVE_PANDAS}")
        return replace(self, levels=levels, garbled=False)


def _as_cells(texts: list[str]) -> list[Any]:
    """What the reader of text files makes of these levels: 10 of "$10", a date of "2021-01"."""
    from baselift.data.files.columns import Cleaner
    from baselift.data.files.options import FileOptions

    cleaner = Cleaner(FileOptions.model_validate({}), range(len(texts)), lambda _: ".")
    return cleaner.typed(pl.Series(texts, dtype=pl.String), "feature").to_list()


def check_cells(what: str, name: str, cells: pl.Series, is_text: bool) -> None:
    """CatBoost keeps no list of its categories, so a cell that has two readings has no answer."""
    text = cells.cast(pl.String).drop_nulls()
    odd = text.str.contains(r"^\s|\s$|^0\d+$" if is_text else r"[^\w.-]|.-")
    if odd.any():
        raise InputError(
            f"{what} does not say how it was given a cell such as {text.filter(odd)[0]!r} of "
            f"{name!r}. {_GIVE_PANDAS}"
        )


def _as_read(value: Any) -> str:
    text = spelling(value).strip().casefold().removesuffix(" 00:00:00")
    if text.lstrip("-").replace(".", "", 1).isdecimal() and text.count("-") < 2:
        return spelling(float(text)) if "." in text else str(int(text))
    return {"true": "1", "false": "0"}.get(text, text)


def categories_of(
    what: str, parts: list[Part], names: list[str], texts: Collection[str]
) -> dict[str, Categories]:
    """By the model's `names` for its columns, of which the table has `texts` as text or levels."""
    found: dict[str, Categories] = {}
    spelt = {name.replace(" ", "_"): name for name in names} | {name: name for name in names}
    for part in parts:
        # A ColumnTransformer puts the name of its step in front.
        own = [spelt.get(n, spelt.get(n.partition("__")[2], "")) for n in own_names(part.model)]
        for name, categories in _of_part(what, part, own, texts) if any(own) else ():
            if name:
                found.setdefault(name, categories)
    return found


def _of_part(
    what: str, part: Part, names: list[str], texts: Collection[str]
) -> Iterator[tuple[str, Categories]]:
    model = part.model
    library, native = library_of(model), type(model).__name__ == "Booster"
    if library == "lightgbm" and native and model.pandas_categorical:
        places = _lightgbm_places(model, [at for at, name in enumerate(names) if name in texts])
        if places is None and part.direct:
            raise InputError(
                f"{what} was fitted on {len(model.pandas_categorical)} category columns, and does "
                f"not say which of {listed(names)} they are. {_GIVE_PANDAS}"
            )
        for at, levels in zip(places or (), model.pandas_categorical):
            yield names[at], Categories(levels)
    elif library == "xgboost" and native and "c" in (model.feature_types or ()):
        stored = model.get_categories(export_to_arrow=True)
        for name, (_, levels) in zip(names, () if stored.empty() else stored.to_arrow()):
            if levels is not None:
                yield name, _of_xgboost(levels, part.direct)
    elif library == "catboost":
        yield from ((names[at], Categories(form="whole")) for at in model.get_cat_feature_indices())
    elif library == "sklearn" and len(getattr(model, "categories_", ())) == len(names):
        for name, levels in zip(names, model.categories_):
            yield name, Categories(levels.tolist(), "values")


def _of_xgboost(levels: Any, direct: bool) -> Categories:
    import pyarrow

    form: Any = "closed" if direct else "open"
    if pyarrow.types.is_string(levels.type):
        cuts = levels.view(pyarrow.binary()).to_pylist()
        if not b"".join(cuts).isascii():
            return Categories(cuts, form, garbled=True)
    return Categories(levels.to_numpy(zero_copy_only=False), form)


def _lightgbm_places(booster: Any, texts: list[int]) -> tuple[int, ...] | None:
    """LightGBM keeps the levels of its category columns in order, but not which those are."""
    lists = booster.pandas_categorical
    if len(texts) == len(lists):
        return tuple(texts)
    infos = booster.dump_model(num_iteration=1)["feature_infos"]
    seen = [infos.get(name) for name in booster.feature_name()]

    def fits(at: int, levels: list[Any]) -> bool:
        """Whether the values that it saw there can be codes of these levels."""
        if not (info := seen[at]):  # it had no use for the column
            return True
        low, high = info["min_value"], info["max_value"]
        return low >= -1 and low % 1 == high % 1 == 0 and high < len(levels)

    def merit(places: tuple[int, ...]) -> tuple[int, int]:
        infos = [(seen[at], levels) for at, levels in zip(places, lists) if seen[at]]
        return (
            sum(bool(info["values"]) for info, _ in infos),
            sum(info["max_value"] == len(levels) - 1 for info, levels in infos),
        )

    others = [at for at in range(len(seen)) if at not in texts and fits(at, max(lists, key=len))]
    # The columns that it declares to be categories are tried first.
    others.sort(key=lambda at: not (seen[at] and seen[at]["values"]))
    choices = islice(combinations(others, max(len(lists) - len(texts), 0)), _MOST_TRIALS)
    trials = (tuple(sorted([*texts, *more])) for more in choices)
    possible = [p for p in trials if len(p) == len(lists) and all(map(fits, p, lists))]
    possible.sort(key=merit, reverse=True)
    best = [places for places in possible if merit(places) == merit(possible[0])]
    readings = {tuple((at, k) for k, at in enumerate(p) if seen[at]) for p in best}
    return best[0] if len(readings) == 1 else None
