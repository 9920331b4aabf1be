"""Write churn.csv: generated customers, and a model fitted on the train rows only."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS, SEED = 3000, 7
FEES = {"basic": 19, "plus": 39, "premium": 79}


def customers(random: np.random.Generator) -> pl.DataFrame:
    plan = random.choice(list(FEES), ROWS, p=[0.5, 0.3, 0.2])
    region = random.choice(["north", "south", "east", "west"], ROWS)
    age = random.normal(44, 13, ROWS).clip(18, 85).round().astype(int)
    active = (random.random(ROWS) < 0.6).astype(int)
    surcharge = random.gamma(2, 3, ROWS)
    support_calls = random.poisson(1.2, ROWS)
    # The retention rule knows about age and inactivity, but not about calls or the plan.
    log_odds = (
        -4.0
        + 1.5 * (1 - active)
        + 0.055 * (age - 44)
        + 0.85 * support_calls
        + 1.0 * (plan == "basic")
        + 0.2 * (region == "west")
    )
    return pl.DataFrame(
        {
            "customer_id": np.arange(10001, 10001 + ROWS),
            "plan": plan,
            "region": region,
            "age": age,
            "active": active,
            "monthly_fee": (np.array([FEES[name] for name in plan]) + surcharge).round(2),
            "support_calls": support_calls,
            "churned": (random.random(ROWS) < 1 / (1 + np.exp(-log_odds))).astype(int),
            "split": random.choice(["train", "val", "test"], ROWS, p=[0.5, 0.2, 0.3]),
        }
    )


def with_model(table: pl.DataFrame) -> pl.DataFrame:
    features = table.drop("customer_id", "churned", "split").to_dummies(["plan", "region"])
    train = table["split"] == "train"
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(features.filter(train).to_numpy(), table["churned"].filter(train).to_numpy())
    return table.with_columns(p_model=model.predict_proba(features.to_numpy())[:, 1].round(4))


if __name__ == "__main__":
    table = with_model(customers(np.random.default_rng(SEED)))
    table.write_csv(Path(__file__).with_name("churn.csv"))
