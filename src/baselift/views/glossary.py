"""A line of plain words for each baseline, tier and warning."""

from __future__ import annotations

import re
from typing import Any

RIVALS = {
    "trivial": "best trivial baseline",
    "rule": "rule",
    "simple": "simple model",
    "previous": "previous model",
}

_TRIVIAL = {
    "mean": "Always predicts the training average.",
    "median|median_for_all": "Always predicts the middle training value.",
    r"quantile_p(\d+)": "Always predicts the value that {}% of the training rows lie under.",
    r"quantile_alpha_([\d.]+)": "Predicts the training quantile at {} for every level.",
    "multi_quantile_empirical": "Predicts each level's own training quantile.",
    "weighted_median": "Always predicts the value with the least percentage error in training.",
    "best_constant": "Always predicts the value that did best in training, of those tried.",
    "per_group_mean": "Predicts the training average of the row's group.",
    "per_group_shrunk_mean": "Predicts the group's average, drawn toward the overall average.",
    "per_group_median": "Predicts the middle training value of the row's group.",
    "per_group_quantile": "Predicts the training quantiles of the row's group.",
    "per_group_prior": "Predicts from how common each outcome was in the row's group.",
    "per_group_balanced": "Picks the class that is most over-represented in the row's group.",
    "per_group_best": "Predicts what the metric liked best for the row's group in training.",
    "per_group_historical_mean": "Predicts the average of the series' own past.",
    "prior": "Gives every row the same probabilities: the training rates.",
    "most_frequent": "Always picks the class that is commonest in training.",
    "all_zeros?": "Always says no.",
    "all_ones?": "Always says yes.",
    "uniform": "Picks a class at random, each equally likely.",
    "stratified": "Picks a class at random, as often as it occurs in training.",
    "per_label_prior": "Gives every row each label's training rate.",
    "per_label_most_frequent": "Always gives each label its commonest training value.",
    "naive_last": "Repeats the last known value.",
    "naive_last_class": "Repeats the last known class.",
    r"naive_lag(\d+)": "Repeats the {}th last known value.",
    r"seasonal_naive_p(\d+)": "Repeats the last known value at the same point of a {}-step cycle.",
    r"seasonal_mean_p(\d+)": "Averages the past values at the same point of a {}-step cycle.",
    r"seasonal_quantile_p(\d+)": "Predicts the quantiles of the same point of a {}-step cycle.",
    "seasonal_naive_.+": "Repeats the last known value at the same point of the season.",
    "seasonal_median_.+": "Predicts the training median at the same point of the season.",
    "seasonal_best_.+": "Predicts the quantile that the metric likes, by point of the season.",
    "seasonal_mean_.+": "Averages the past values at the same point of the season.",
    "seasonal_quantile_.+": "Predicts the training quantiles of the same point of the season.",
    r"rolling_mean_w(\d+)": "Averages the last {} known values.",
    r"rolling_majority_w(\d+)": "Picks the commonest of the last {} known classes.",
    "drift": "Extends the line from the first known value through the last.",
    "linear_extrap": "Extends a straight line fitted to the past.",
    "random_within_query": "Shuffles the items of each query.",
    "identity_input_order": "Keeps the items in the order they came in.",
    "mean_relevance": "Gives every item the same score, so that all orders are equally likely.",
    "most_recent_first": "Puts the newest items first.",
    "popularity": "Puts first the items that were most often relevant in training.",
    "per_item_relevance": "Orders the items by their average relevance in training.",
}
_SIMPLE = {
    "best_single_feature": "Predicts from the one column that does best alone.",
    "linear": "An untuned linear model.",
    "knn": "Predicts from the most similar training rows.",
    "lgb": "Untuned gradient-boosted trees (LightGBM).",
    "xgb": "Untuned gradient-boosted trees (XGBoost).",
    "cb": "Untuned gradient-boosted trees (CatBoost).",
}
_BY_TIER = {
    "trivial": "Follows a fixed recipe.",
    "rule": "A rule supplied for comparison.",
    "simple": "A baseline supplied for comparison.",
    "previous": "The model that is in production now.",
}
_WARNINGS = {
    "ALL_BASELINES_BELOW_RANDOM": "The labels may be flipped",
    "BEST_MODEL_BELOW_DUMMY": "No clear win over the baseline",
    "FILE_NOTICE": "The file needs a look",
    "INPUT_SORTED_BY_LABEL": "The rows are sorted by the answer",
    "MAY_BE_OTHER_CLASS": "A model's column may be the other class's",
    "MODEL_DECAY": "The model has lost skill",
    "PARTIAL_FAILURE": "Something failed to run",
    "POSSIBLE_LEAK": "The answer may have leaked into the inputs",
    "RULE_BEATS_MODEL": "A rule scores better than the model",
    "RULE_NEVER_VARIES": "A rule gives the same answer for every row",
    "SPLIT_OVERLAP": "Held-out rows repeat training rows",
    "SPLITS_NOT_IN_TIME_ORDER": "The splits are not in time order",
    "TS_BEATS_TREES": "A naive forecast scores better than the model",
    "UNSEEN_CLASS": "A class is missing from training",
}


def meaning(name: str, about: dict[str, Any]) -> str:
    """What a candidate other than a model does. `about` is its entry in `Report.candidates`."""
    lines = {"trivial": _TRIVIAL, "simple": _SIMPLE}.get(about["tier"], {})
    for pattern, line in lines.items():
        if match := re.fullmatch(pattern, name):
            keys = about["notes"] if name.startswith("per_group") else ()
            grouped = "".join(f" Rows are grouped {key}." for key in keys if key.startswith("by "))
            return line.format(*match.groups()) + grouped
    return _BY_TIER[about["tier"]]


def warning_title(token: str) -> str:
    return _WARNINGS.get(token, token.replace("_", " ").capitalize())
