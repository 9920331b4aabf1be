"""Write catalogue.md from the registries, and from the baselines that each task really runs."""

from pathlib import Path

import numpy as np

import baselift as bl
from baselift import limits
from baselift.metrics.registry import METRICS
from baselift.settings import TASKS
from baselift.views.glossary import meaning

SHORT = dict(
    zip(TASKS, ("regression", "quantile", "binary", "multiclass", "multilabel", "ranking"))
)
LIMITS = {
    "CLASSES": "classes; more is refused",
    "OUTPUTS": "targets of one task; more is refused",
    "QUANTILE_LEVELS": "quantile levels; more is refused",
    "RESAMPLES": "bootstrap resamples; more is refused",
    "REPEATS": "repeats of a random baseline; more is refused",
    "PERIODS": "extra periods; more is refused",
    "RULE_CHARACTERS": "characters in a rule; more is refused",
    "GROUP_TABLE_CELLS": "levels of a group key times classes; a larger key is skipped",
    "GROUP_QUANTILE_SAMPLE": "training rows sampled for group medians and quantiles",
    "SIMPLE_SAMPLE": "training rows sampled for the simple models",
    "NEIGHBOUR_SAMPLE": "of those, rows that `knn` searches",
}


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def baselines():
    step = np.arange(56)
    rows = {
        "t": step,
        "q": step // 4,
        "g": np.array(["a", "b"])[step // 2 % 2],
        "y": step % 7 + 0.5,
    }
    rows |= {"b": step % 2, "c": step % 3 == 0, "k": (step % 3).astype(str)}
    time, groups = {"time": "t", "season": 7}, {"groups": "g"}
    tasks = {
        "regression": ({"target": "y"}, ["MAPE", "sMAPE"]),
        "quantile": ({"target": "y", "quantile_alphas": 0.1}, []),
        "binary": ({"target": "b"}, ["F1"]),
        "multiclass": ({"target": "k"}, ["F1"]),
        "multilabel": ({"target": ["b", "c"]}, ["F1"]),
        "ranking": ({"target": "y", "query": "q"}, []),
    }
    found = {}
    for task, (settings, special) in tasks.items():
        keyed = ("`item`", {"item": "g"}) if task == "ranking" else ("a group key", groups)
        needs = [("", {}), keyed, ("`time`", time)]
        needs += [("a metric that rewards it", {"metric": name, **groups}) for name in special]
        needs += [("`time`, and such a metric", {"metric": name, **time}) for name in special]
        for need, more in needs:
            for name in bl.evaluate(rows, **{"groups": [], "time": [], **settings, **more}).data:
                found.setdefault(name, (need, {}))[1][task] = None
    return [
        [f"`{name}`", ", ".join(used), need, meaning(name, {"tier": "trivial", "notes": []})]
        for name, (need, used) in found.items()
    ]


def metrics():
    better = {True: "higher", False: "lower", None: "neither"}
    return [
        [f"`{m.name}`", ", ".join(SHORT[t] for t in m.tasks), better[m.greater_is_better], m.about]
        for m in METRICS
    ]


def settings():
    def default(field):
        unset = field.is_required() or field.default in (None, (), [], {})
        return "" if unset else f"`{field.default!r}`"

    return [[f"`{n}`", default(f), f.description] for n, f in bl.Benchmark.model_fields.items()]


def page():
    return f"""# Catalogue

Made by `python docs/make_catalogue.py`.

## Baselines

Numbers in names are examples. None sees the labels that it is scored on. Random ones run from fixed
seeds and show the mean and the standard deviation of their repeats.

{table(["Name", "Tasks", "Needs", "What it does"], baselines())}

## Metrics

Names take any case. `NDCG@k` and `MAP@k` take any k, and each quantile level has a column such as
`pinball@0.100`. With several classes, labels or outputs, each counts equally. Values equal
scikit-learn's wherever it defines the same thing; MAPE, sMAPE and WAPE are in percent. For money
see [churn](churn.md); for scorers and your own functions, [predictions](predictions.md).

{table(["Name", "Tasks", "Better", "Meaning"], metrics())}

## Settings

Each is a keyword, a key in a benchmark file and, with dashes, a flag.

{table(["Name", "Default", "Meaning"], settings())}

## Limits

Those on workbooks and gzip are under [files](files.md), and those of the partitioned engines under
[large data](large-data.md).

{table(["At most", "Of"], [[f"{getattr(limits, name):,}", what] for name, what in LIMITS.items()])}
"""


if __name__ == "__main__":
    Path(__file__).with_name("catalogue.md").write_text(page(), encoding="utf-8")
