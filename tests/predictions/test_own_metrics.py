"""scikit-learn's names and scorers, and the user's own functions."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import baselift as bl

X = ["a", "b"]
NAMES = {
    "amount": "r2 explained_variance neg_mean_squared_error neg_root_mean_squared_error "
    "neg_max_error neg_mean_absolute_percentage_error neg_median_absolute_error",
    "left": "roc_auc neg_log_loss neg_brier_score f1 f1_macro jaccard matthews_corrcoef "
    "recall_weighted d2_brier_score positive_likelihood_ratio",
    "grade": "f1_macro f1_micro precision_macro roc_auc_ovr roc_auc_ovo_weighted top_k_accuracy "
    "neg_log_loss neg_brier_score",
}


@pytest.mark.parametrize(
    ("target", "name"), [(target, name) for target in NAMES for name in NAMES[target].split()]
)
def test_a_scoring_name_scores_as_its_scorer(judge, train, test, target, name):
    model = LinearRegression() if target == "amount" else LogisticRegression()
    scorer = sk.get_scorer(name)
    own = scorer(model.fit(train[X], train[target]), test[X], test[target])
    report = judge(target, model, metric=name, metrics=[scorer], bootstrap_ci_threshold=0)
    headline, rises = report.verdict.metric, not name.startswith("neg_")
    assert report.data["m"][f"test_{headline}"] == approx(own if rises else -own)
    assert report.extras["metrics"][headline]["greater_is_better"] is rises


def test_a_scoring_name_must_exist_and_fit(judge):
    with pytest.raises(bl.InputError, match="Did you mean 'f1_weighted'"):
        judge("left", "p", metric="f1_wieghted")
    with pytest.raises(bl.InputError, match="does not fit regression"):
        judge("amount", "a", metric="f1_weighted", task="regression")


def missed_leavers(y_true, y_pred):
    return np.sum((y_true == "gone") & (y_pred == "here"))


def surprise(y_true, y_pred):
    return sk.log_loss(y_true, y_pred)


@pytest.mark.parametrize("positive", ["gone", "here"])
@pytest.mark.parametrize(
    "scorer",
    [
        sk.make_scorer(sk.fbeta_score, beta=2, pos_label="gone"),
        sk.make_scorer(sk.recall_score, labels=["here"], average="macro", pos_label=None),
        sk.make_scorer(
            sk.average_precision_score, response_method="predict_proba", pos_label="gone"
        ),
        sk.make_scorer(missed_leavers, greater_is_better=False),
        sk.make_scorer(surprise, greater_is_better=False, response_method="predict_proba"),
    ],
    ids=["fbeta", "labels", "probabilities", "own", "own probabilities"],
)
def test_a_scorer_means_what_it_does_in_scikit_learn(scored, train, test, scorer, positive):
    model = LogisticRegression().fit(train[X], train.status)
    found = scored("status", model, metric=scorer, positive=positive, bootstrap_ci_threshold=0)
    assert found == approx(abs(scorer(model, test[X], test.status)))


def test_the_positive_label_comes_from_the_task(scored, test):
    own = sk.jaccard_score(test.left, test.p > 0.5)
    assert scored("status", "p", metric="jaccard", bootstrap_ci_threshold=0) == approx(own)


def test_an_error_falls_whatever_its_scorer_says(judge):
    scorer = sk.make_scorer(sk.mean_pinball_loss, alpha=0.6)
    report = judge("amount", "a", metric=scorer, bootstrap_ci_threshold=0)
    assert report.verdict.outcome == "better"


def test_scorers_can_be_saved(table, tmp_path):
    own = sk.make_scorer(surprise, greater_is_better=False, response_method="predict_proba")
    for scorer in (sk.get_scorer("roc_auc"), sk.make_scorer(sk.fbeta_score, beta=2), own):
        first = bl.Benchmark(target="status", split="split", metric=scorer, fingerprint=True)
        second = bl.Benchmark.load(first.save(tmp_path / "b.toml"), allow_code=True)
        prints = [bl.fingerprint(table, **b.stated()) for b in (first, second)]
        assert prints[0] == prints[1]


def test_quantile_levels_come_from_the_task(judge, table, test):
    levels = [0.9, 0.2]
    model = test.a.to_numpy()[:, None] + norm.ppf(levels)
    losses = [sk.mean_pinball_loss(test.amount, q, alpha=a) for a, q in zip(levels, model.T)]
    low = bl.metric(partial(sk.mean_pinball_loss, alpha=0.2), name="low")
    row = judge("amount", model, quantile_alphas=levels, metrics=[sk.mean_pinball_loss, low]).data
    assert row["m"]["test_mean_pinball_loss"] == approx(np.mean(losses))
    assert row["m"]["test_low"] == approx(losses[1])
    with pytest.raises(bl.InputError, match=r"alpha=0\.2"):
        judge("amount", model, quantile_alphas=[0.9, 0.1], metrics=[low])


def test_class_order_comes_from_the_task(judge, table):
    order, columns = ["low", "mid", "high"], ["p_low", "p_mid", "p_high"]
    table = table[(table.split == "train") | (table.grade != "mid")]  # no test row is mid
    test = table[table.split == "test"]
    kappa = partial(sk.cohen_kappa_score, weights="quadratic")
    name = bl.metric(sk.log_loss, name="theirs")
    row = judge("grade", columns, table, classes=order, metrics=[kappa, name]).data["m"]
    own = kappa(test.grade.map(order.index), test[columns].to_numpy().argmax(axis=1))
    assert row["test_cohen_kappa_score"] == approx(own)
    assert row["test_theirs"] == approx(row["test_log_loss"])


def gain(y_true, y_pred):
    return np.mean((2 * y_true - 1) * y_pred)


def test_what_a_function_takes_is_asked_if_it_matters(judge, scored, table, test):
    unsaid = bl.metric(gain, greater_is_better=True)
    for settings in ({"metric": unsaid}, {"metrics": [gain]}):
        with pytest.raises(bl.InputError, match="Say which it takes"):
            judge("left", "p", **settings)
    for takes, predicted in (("labels", test.p > 0.5), ("probabilities", test.p)):
        said = bl.metric(gain, greater_is_better=True, takes=takes)
        assert scored("left", "p", metric=said) == approx(gain(test.left, predicted))
    assert scored("left", table.p > 0.5, metric=unsaid) == approx(gain(test.left, test.p > 0.5))


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: sk.accuracy_score(y, p),
        lambda y, p: np.mean(y == p),
        lambda y, p: np.mean(y == (p > 0.5)),
    ],
)
def test_a_function_that_can_only_mean_labels(judge, test, function):
    row = judge("left", "p", metrics=[function]).data["m"]
    assert row["test_lambda"] == approx(np.mean(test.left == (test.p > 0.5)))


def test_a_function_that_any_good_model_makes_perfect_is_asked_about_too(judge):
    with pytest.raises(bl.InputError, match="Say which it takes"):
        judge("left", "p", metrics=[lambda y, p: y[np.argsort(-p)[:3]].mean()])


def test_a_function_that_can_only_mean_probabilities(judge):
    row = judge("grade", ["p_low", "p_mid", "p_high"], metrics=[surprise]).data["m"]
    assert row["test_surprise"] == approx(row["test_log_loss"])


def top_rows(y_true, y_pred):
    return y_true[np.argsort(-y_pred, kind="stable")[:100]].mean()


@pytest.mark.parametrize(
    ("target", "takes", "constant"),
    [("left", "probabilities", "prior"), ("left", "labels", "all_ones"), ("amount", None, "mean")],
)
def test_a_table_sorted_by_its_target_breaks_no_tie(judge, table, test, target, takes, constant):
    data = table.sort_values(target, ascending=False)
    report = judge(target, "p", data, metrics=[bl.metric(top_rows, takes=takes)])
    spread = 3 * test[target].std() / 10
    assert report.data[constant]["test_top_rows"] == approx(test[target].mean(), abs=spread)


def test_a_function_that_needs_the_order_of_the_rows_keeps_it(judge, test):
    def per_step(y_true, y_pred):
        return np.abs(y_true - y_pred).mean() / np.abs(np.diff(y_true)).mean()

    def by_value(y_true, y_pred):
        return np.sum(test.b.to_numpy() * (y_true == y_pred))

    row = judge("amount", np.zeros(400), metrics=[per_step]).data["m"]
    assert row["test_per_step"] == approx(per_step(test.amount, 0))
    row = judge("left", "p", metrics=[by_value]).data["m"]
    assert row["test_by_value"] == approx(by_value(test.left, test.p > 0.5))


def test_what_an_average_leaves_out_is_counted(judge, table, test):
    table["flat"] = np.where(table.split == "test", 0.1, table.b)
    report = judge(["amount", "flat"], ["a", "b"], metric="R2")
    assert report.extras["left_out"]["R2"]["test"] == 1
    assert report.data["m"]["test_R2"] == approx(sk.r2_score(test.amount, test.a))
    table["never"] = 0
    report = judge(["left", "never"], ["p", "p_low"], metrics=["AUC"])
    assert {name: left["test"] for name, left in report.extras["left_out"].items()} == {
        "log_loss_macro": 1,
        "AUC": 1,
    }
