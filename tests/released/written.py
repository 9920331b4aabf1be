"""The tables behind the files in this folder, and how a release writes those files.

PYTHONPATH=THE_RELEASE/src python tests/released/written.py
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

import baselift as bl

TARGETS = {
    "spend": {},
    "late": {"quantile_alphas": [0.1, 0.9]},
    "churned": {},
    "tier": {},
    "grade": {"query": "basket"},
}
BENCHMARKS = {
    "plain": {"target": "spend", "split": "split"},
    "money": {
        "target": "churned",
        "split": "split",
        "positive": "yes",
        "metric": bl.payoff(tp=100, fp=-25),
        "metrics": ["AUC"],
        "rules": {"today": "age >= 50"},
        "groups": ["plan"],
        "margins": {"previous": 500},
    },
    "forecast": {"target": "spend", "split": "split", "time": "day", "series": [], "horizon": 7},
}


def customers(seed=0, n=400):
    rng = np.random.RandomState(seed)  # whose stream never changes
    age, plan = rng.randint(18, 80, n), rng.choice(["basic", "plus", "pro"], n)
    usual = age + 20.0 * (plan == "pro")
    return pl.DataFrame(
        {
            "age": age,
            "plan": plan,
            "day": np.datetime64("2025-01-01") + np.arange(n),
            "basket": np.arange(n) // 5,
            "spend": usual + rng.normal(0, 10, n),
            "late": usual + rng.normal(0, 20, n),
            "churned": np.where(rng.rand(n) < (age / 90) ** 2, "yes", "no"),
            "tier": np.array(["a", "b", "c"])[np.digitize(age + rng.normal(0, 9, n), [40, 60])],
            "grade": np.digitize(age + rng.normal(0, 9, n), [50, 70]),
            "p_spend": usual,
            "p_churned": (age / 90) ** 2,
            "split": np.where(np.arange(n) < 0.6 * n, "train", "test"),
        }
    )


def monthly(name, month):
    target = BENCHMARKS[name]["target"]
    benchmark = bl.Benchmark.load(Path(__file__).parent / "0.1.0" / f"{name}.toml")
    return benchmark.evaluate(customers(month), predictions={"m": f"p_{target}"})


def answers(model):
    rows = customers(9)[:5]
    predict = model.predict_proba if getattr(model, "classes_", None) is not None else model.predict
    return np.asarray(predict(rows)).tolist()


def write(folder):
    folder.mkdir()
    history, expected = bl.History(folder / "history.db"), {}
    for name, settings in BENCHMARKS.items():
        bl.Benchmark(**settings).save(folder / f"{name}.toml")
        monthly(name, 1).save(folder / f"{name}.json")
        for month in (1, 2):
            history.record(monthly(name, month), period=f"2026-{month:02}", label=name)
    table = customers().drop("p_spend", "p_churned")
    for target, settings in TARGETS.items():
        models = {name: name for name in ("lgb", "xgb", "cb", "linear")}
        models |= {"own": Ridge()} if target == "spend" else {}
        trained, _ = bl.train_suite(
            table.drop(set(TARGETS) - {target}),
            {target: settings},
            models=models,
            split="split",
            max_rounds=3,
            diagnosis=False,
        )
        for name, model in trained[target].items():
            model.save(folder / f"{target}-{name}.model")
            expected[f"{target}-{name}.model"] = answers(model)
    (folder / "answers.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    write(Path(__file__).parent / bl.__version__)
