"""Seeded tables, settings and ways to store them, for holding engines to one report."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, mean_absolute_error
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import baselift as bl


def _top_relevance(relevance, scores):
    return relevance[np.argmax(scores)]


METRICS = {
    "regression": ["RMSE", "MAE", "MAPE", "R2", "WAPE", "sMAPE", mean_absolute_error],
    "multi_output": ["MAE", "R2"],
    "quantile": ["pinball_mean"],
    "binary": ["AUC", "F1", "brier", "accuracy", "average_precision", "MCC", f1_score],
    "multiclass": ["accuracy", "F1", "balanced_accuracy", "AUC", "brier"],
    "multilabel": ["F1", "hamming", "AUC"],
    "ranking": ["NDCG@3", "MAP@5", "MRR", bl.metric(_top_relevance, greater_is_better=True)],
}
KEY_TYPES = ["text", "integer", "sparse", "float", "category", "enum", "date"]


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def chance(self, share):
        return self.rng.random() < share

    def with_gaps(self, column, share):
        column = pl.Series(column)
        return column.scatter(np.flatnonzero(self.rng.random(len(column)) < share), None)

    def key(self, codes, types=KEY_TYPES):
        text = pl.Series([f"k{code}" for code in codes])
        return {
            "text": lambda: text,
            "integer": lambda: pl.Series(codes),
            "sparse": lambda: pl.Series(codes * 1_000_003 - 5),
            "float": lambda: pl.Series(codes * 1.0),
            "category": lambda: text.cast(pl.Categorical),
            "enum": lambda: text.cast(pl.Enum([*text.unique().sort(descending=True), "unused"])),
            "date": lambda: pl.Series(np.datetime64("2001-01-01") + 31 * codes),
        }[self.pick(*types)]()


@dataclass
class Draft:
    columns: dict
    settings: dict
    signal: np.ndarray
    progress: np.ndarray  # from 0 to 1; the splits follow it
    unit: np.ndarray  # rows that are weighed alike
    step: np.ndarray
    noise: tuple = (0.3, 1)


def configuration(seed):
    """A Polars table and the settings for it."""
    dice = Dice(seed)
    kind = dice.pick(*METRICS, "regression", "regression", "binary")
    shape = "queries" if kind == "ranking" else dice.pick("rows", "rows", "series", "panel")
    draft = _in_time(dice, shape) if shape in ("series", "panel") else _plain(dice, shape)
    _add_keys(dice, draft)
    if dice.chance(0.25):
        _make_ties(dice, draft)
    _add_target(dice, draft, kind)
    _add_rivals(dice, draft, kind)
    _add_split(dice, draft)
    table = pl.DataFrame(draft.columns)
    if shape == "rows" and dice.chance(0.3):
        table = _with_copies(dice, table)
    order = dice.pick(np.arange, dice.rng.permutation, lambda n: np.arange(n)[::-1])
    table = table[order(table.height)]
    if "predictions" in draft.settings and kind in ("regression", "binary") and dice.chance(0.1):
        draft.settings["predictions"] = {"m": _fitted(table, kind)}
    return table, draft.settings


def _fitted(table, kind):
    known = table.drop_nulls("y")
    tree = DecisionTreeClassifier if kind == "binary" else DecisionTreeRegressor
    return tree(max_depth=2, random_state=0).fit(known.select("x").to_pandas(), known["y"])


def _plain(dice, shape):
    n = dice.pick(60, 300, 700, 1500)
    unit = np.arange(n)
    draft = Draft({}, {}, np.zeros(n), unit / n, unit, unit)
    if shape == "queries":
        draft.unit = np.cumsum(dice.rng.random(n) < 0.2)
        draft.progress = draft.unit / (draft.unit.max() + 1)
        draft.columns["q"], draft.settings["query"] = dice.key(draft.unit), "q"
    if dice.chance(0.3):  # events
        minutes = np.cumsum(dice.rng.integers(0, 900, n))[draft.unit]
        draft.columns["seen_at"] = np.datetime64("2024-01-01", "us") + minutes * 60_000_000
        draft.settings |= dice.pick({}, {}, {"time": "seen_at"})
    if dice.chance(0.3):
        size = dice.pick(3, 12)
        clusters = dice.pick(draft.unit // size, draft.unit % (n // size))
        draft.columns["site"], draft.settings["cluster"] = dice.key(clusters), "site"
    return draft


def _in_time(dice, shape):
    count = 1 if shape == "series" else dice.pick(2, 6, 24)
    length = dice.pick(*((60, 400) if count < 24 else (20, 50)))
    series, step = np.divmod(np.arange(count * length), length)
    kept = dice.rng.random(len(step)) >= dice.pick(0, 0, 0.1)
    if dice.chance(0.3):  # series begin and end apart
        kept &= (step >= series % 5 * length // 5) & (step < length - series % 3 * length // 8)
    series, step = series[kept], step[kept]
    signal = series % 4 + 2 * np.sin(2 * np.pi * step / 7) + step / length
    draft = Draft({}, {}, signal, step / length, np.arange(len(step)), step)
    days = pl.Series(np.datetime64("2024-01-01") + step)
    hours = pl.Series(np.datetime64("2024-03-30", "us") + step * 3_600_000_000)
    hours = hours.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    draft.columns |= dice.pick(
        {"date": days},
        {"date": days},
        {"date": hours},
        {"t": step},
        {"date": days.dt.to_string("%Y-%m-%d")},
        {"year": 2000 + step // 12, "month": step % 12 + 1},
    )
    time = list(draft.columns)
    if count > 1:
        parts = dice.pick({"store": series}, {"store": series // 2, "sku": series % 2})
        draft.columns |= {name: dice.key(codes, KEY_TYPES[:-1]) for name, codes in parts.items()}
    if dice.chance(0.6):
        draft.settings["time"] = time
        if count > 1 and dice.chance(0.6):
            draft.settings["series"] = list(parts)
        draft.settings |= dice.pick({}, {}, {"horizon": 1}, {"horizon": 3}, {"season": 7})
        if time == ["t"] and "horizon" not in draft.settings and dice.chance(0.5):
            origin = pl.Series((step - 1) // 4 * 4).scatter(
                np.flatnonzero(step < 0.6 * length), None
            )
            draft.columns["origin"], draft.settings["cutoff"] = origin, "origin"
    return draft


def _add_keys(dice, draft):
    n, rng = len(draft.signal), dice.rng
    draft.columns["x"] = x = rng.normal(size=n).round(dice.pick(1, 6))
    draft.signal = draft.signal + x
    names = ["region", "item_id", "size", "plan"][: dice.pick(0, 1, 2, 4)]
    codes = []
    for name in names:
        levels = dice.pick(2, 5, 25, 33, 90)
        codes.append(dice.pick(rng.integers(0, levels, n), np.arange(n) * levels // n))
        draft.signal = draft.signal + dice.pick(0, 1) * rng.normal(size=levels)[codes[-1]]
        key = pl.Series(codes[-1] > 0) if levels == 2 and dice.chance(0.5) else dice.key(codes[-1])
        draft.columns[name] = dice.with_gaps(key, dice.pick(0, 0, 0.1))
    if len(names) > 1 and dice.chance(0.4):  # two keys that tell only together
        draft.signal = draft.signal + 3 * ((codes[0] + codes[1]) % 2)
    if names:
        draft.settings |= dice.pick({}, {}, {}, {"groups": names[:2]}, {"groups": []})
        draft.settings |= dice.pick({}, {"by": dice.pick("x", *names)})
        if "query" in draft.settings and dice.chance(0.6):
            draft.settings["item"] = names[-1]
    if dice.chance(0.4):
        weights = dice.pick(0.1 * rng.integers(0, 4, n), rng.uniform(0.2, 5, n), np.full(n, 0.1))
        draft.columns["w"], draft.settings["weight"] = weights[draft.unit % n], "w"


def _make_ties(dice, draft):
    """A target without noise, so that classes, groups and baselines come out exactly level."""
    period = dice.pick(2, 2, 3, 4, 7)
    draft.signal, draft.noise = 0.1 * (draft.step % period), (0,)
    if dice.chance(0.5):
        draft.columns["shift"] = dice.key(draft.step % dice.pick(period, 5, 2 * period))
    if dice.chance(0.6):
        weights = dice.pick(np.full(3, 0.1), np.array([0.1, 0.2, 0.7]))
        draft.columns["w"], draft.settings["weight"] = weights[draft.unit % 3], "w"


def _add_target(dice, draft, kind):
    rng, n = dice.rng, len(draft.signal)
    signal = (draft.signal - draft.signal.mean()) / draft.signal.std()
    noisy, digits = signal + dice.pick(*draft.noise) * rng.normal(size=n), dice.pick(0, 1, 8)
    chance = expit(2 * signal).round(digits + 1).clip(0.01, 0.99)
    if kind == "multiclass":
        p = softmax(np.outer(signal, [-1, 0, 1]), axis=1)
        labels = np.array(dice.pick(["a", "b", "c"], [1, 2, 3]))
        targets = {"y": labels[np.digitize(noisy, [-0.5, 0.5])]}
        model = dice.pick({f"m{k}": p[:, k] for k in range(3)}, {"m": labels[p.argmax(axis=1)]})
    elif kind in ("binary", "multilabel"):
        yes = noisy > dice.pick(0, 0.9)
        targets = {"y": dice.pick(yes, yes * 1, np.where(yes, "yes", "no"))}
        model = {"m": dice.pick(chance, chance, chance, (signal > 0) * 1)}
        if kind == "multilabel":
            targets, model = {"y": yes * 1, "z": (rng.random(n) < 0.3) * 1}, {"m": chance}
            model["mz"] = rng.uniform(0.1, 0.5, n)
    elif kind == "ranking":
        targets, model = {"y": np.digitize(noisy, [0, 1, 2])}, {"m": signal.round(digits)}
    else:
        targets, model = {"y": (10 + 3 * noisy).round(digits)}, {"m": 10 + 3 * signal}
        if kind == "multi_output":
            targets["z"], model["mz"] = rng.normal(500, 50, n), rng.normal(500, 5, n)
        if kind == "quantile":
            model = {"lo": model["m"] - 3, **model, "hi": model["m"] + 3}
            draft.settings["quantile_alphas"] = [0.1, 0.5, 0.9]
    targets["y"] = dice.with_gaps(targets["y"], dice.pick(0, 0, 0.05))
    draft.columns |= targets | model
    draft.settings |= {"target": list(targets), "predictions": {"m": list(model)}}
    if dice.chance(0.2):
        draft.columns["decile"] = np.argsort(np.argsort(signal)) * 10 // n
    if dice.chance(0.6):
        scaled = ["MASE", "RMSSE"] if kind == "regression" and "season" in draft.settings else []
        draft.settings["metric"] = dice.pick(*METRICS[kind], *scaled)
    draft.settings["metrics"] = [dice.pick(*METRICS[kind])]


def _add_rivals(dice, draft, kind):
    settings, n = draft.settings, len(draft.signal)
    if kind in ("regression", "binary", "ranking"):
        if dice.chance(0.3):
            old = expit(draft.columns["x"] + dice.rng.normal(size=n)).round(2).clip(0.01, 0.99)
            draft.columns["old"] = old + 10 * (kind == "regression")
            settings |= dice.pick({"previous": "old"}, {"predictions": {"m": "m", "old": "old"}})
        if dice.chance(0.3):
            settings["rules"] = {"r": "10 + x" if kind == "regression" else "x > 0.3"}
    if kind == "binary" and dice.chance(0.25):
        settings["metric"] = bl.payoff(tp=100, fp=-30, budget=dice.pick(None, 15))
    elif kind == "binary" and dice.chance(0.2):
        settings["threshold"] = dice.pick(0.25, 0.5)
    if kind == "regression" and dice.chance(0.1):
        settings["baselines"] = {"own": _first_target}
    if dice.chance(0.08):
        settings["simple"] = [dice.pick("linear", "best_single_feature", "knn", "lgb")]


def _first_target(train, rows):
    return np.full(len(rows), np.asarray(train["y"])[0])


def _add_split(dice, draft):
    settings, progress = draft.settings, draft.progress
    if "cutoff" in settings and dice.chance(0.5):
        return
    if dice.chance(0.15) and "cutoff" not in settings:
        del settings["predictions"]
        settings.pop("previous", None)
        return
    if dice.chance(0.2) and not {"query", "cutoff"} & settings.keys():
        progress = dice.rng.permutation(progress)
    words = dice.pick(["val", "test"], ["val", "test"], ["test", "test"], ["val", "val"])
    split = np.array(["train", *words])[np.digitize(progress, [0.6, 0.8])]
    draft.columns["split"], settings["split"] = split, "split"
    if dice.chance(0.06):  # a split whose targets are all still missing
        waiting = np.flatnonzero(split == dice.pick("train", "val", "val", "test"))
        draft.columns["y"] = draft.columns["y"].scatter(waiting, None)


def _with_copies(dice, table):
    """Rows that repeat within their split, or training rows that are held out as well."""
    some = table.filter(pl.Series(dice.rng.random(table.height) < 0.4))
    if "split" in table.columns and dice.chance(0.4):
        return pl.concat([table, some.with_columns(split=pl.lit(table["split"][-1]))])
    return pl.concat([table, some, some])


def parts_of(table, dice):
    """Consecutive runs of rows, of which some are short and some empty."""
    cuts = np.sort(dice.rng.integers(0, table.height + 1, dice.pick(1, 4, 11)))
    cuts = np.sort([0, *cuts, *dice.pick([], [0], [3], [cuts[0], table.height]), table.height])
    return [table[start:stop] for start, stop in zip(cuts[:-1].tolist(), cuts[1:].tolist())]


def as_a_writer_guesses(part):
    """Each column in the narrowest type that holds this part's values."""

    def narrowed(column):
        if not column.count():
            return pl.Series(column.name, [None] * len(column))
        return column.shrink_dtype() if column.dtype.is_integer() else column

    return pl.DataFrame([narrowed(column) for column in part])


def differences(found, expected, path=""):
    """Where two reports, as dicts, differ by more than rounding."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in sorted((found.keys() | expected.keys()) - {"elapsed_s", "engine"}):
            yield from differences(
                *(d.get(key, "absent") for d in (found, expected)), f"{path}/{key}"
            )
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for at, pair in enumerate(zip(found, expected)):
            yield from differences(*pair, f"{path}/{at}")
    elif isinstance(found, float) and isinstance(expected, float):
        if not math.isclose(found, expected, rel_tol=1e-7, abs_tol=1e-9):
            yield f"{path}: {found} for {expected}"
    elif found != expected:
        yield f"{path}: {found!r} for {expected!r}"
