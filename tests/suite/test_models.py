import json
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import baselift as bl

NAMES = ["cb", "lgb", "xgb", "linear"]
QUICK = {"split": "split", "max_rounds": 15, "diagnosis": False}
SAVED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", NAMES)
def test_a_model_reads_any_table_judges_as_it_did_and_survives_saving(table, tmp_path, name):
    models, metadata = bl.train_suite(table, ["amount", "fate", "size"], name, **QUICK)
    new = table.tail(100).select("colour", "split", "noise", "x")
    new.write_csv(tmp_path / "new.csv")
    for target, trained in models.items():
        model = bl.load_model(trained[name].save(tmp_path / "m.model"))
        expected = trained[name].predict(table)[500:]
        for data in (new, new.to_pandas(), tmp_path / "new.csv"):
            np.testing.assert_array_equal(model.predict(data), expected)
        assert len(model.predict({"colour": ["mauve", None], "x": [0, None], "noise": [0, 0]})) == 2
        assert len(model.predict(new.head(0))) == 0
        report = bl.evaluate(table, target=target, split="split", predictions={name: model})
        assert report.data[name] == pytest.approx(metadata.reports[target].data[name])
    for target, labels in {"fate": ["gone", "stays"], "size": ["L", "M", "S"]}.items():
        model, truth = models[target][name], table[target][500:].to_numpy()
        assert model.classes_.tolist() == labels and np.mean(model.predict(new) == truth) > 0.6
        loss = metadata.reports[target].data[name]["test_log_loss"]
        assert log_loss(truth, model.predict_proba(new)) == pytest.approx(loss)


def test_a_missing_or_mistyped_column_is_a_clear_error(table):
    model = bl.train_suite(table, "amount", **QUICK)[0]["amount"]["lgb"]
    with pytest.raises(bl.InputError, match="lacks 'colour'"):
        model.predict(table.drop("colour"))
    with pytest.raises(bl.InputError, match="'x' must hold numbers"):
        model.predict(table.with_columns(x=pl.lit("high")))


def test_codes_and_clocks_are_read_as_in_training(tmp_path):
    stamps = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=h) for h in range(480)]
    rows = pl.DataFrame({"at": stamps, "grade": ["1.50", "7", "x", "7", "x"] * 96})
    rows = rows.with_columns(y=pl.col("at").dt.hour() + 30.5 * (pl.col("grade") == "1.50"))
    model = bl.train_suite(rows, "y", max_rounds=30, diagnosis=False)[0]["y"]["lgb"]
    new = rows.filter(pl.col("grade") != "x")
    new.with_columns(pl.col("at").dt.convert_time_zone("Asia/Tokyo")).write_csv(tmp_path / "n.csv")
    np.testing.assert_array_equal(model.predict(tmp_path / "n.csv"), model.predict(new))


def test_labels_follow_the_threshold_or_the_payoff(table):
    for setting in ({"threshold": 0.2}, {"metric": bl.payoff(tp=1000, fp=-250)}):
        model = bl.train_suite(table, "fate", **QUICK, **setting)[0]["fate"]["lgb"]
        assert ((model.predict(table) == "gone") == (model.predict_proba(table)[:, 0] > 0.2)).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_class_that_training_lacks(table, name):
    table = table.with_columns(
        size=pl.when(pl.int_range(600).is_in([450, 550])).then(pl.lit("A")).otherwise("size")
    )
    models, metadata = bl.train_suite(table, "size", name, **QUICK)
    assert "A" not in models["size"][name].predict(table) and metadata.health == (1, 1)


def test_a_pipeline_gets_the_raw_columns_and_loads_only_with_allow_code(table, tmp_path):
    encode = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["x"]))
    pipeline, frame = make_pipeline(encode, LogisticRegression()), table.to_pandas()
    model = bl.train_suite(frame, "fate", {"own": pipeline}, **QUICK)[0]["fate"]["own"]
    path = model.save(tmp_path / "own.model")
    with pytest.raises(bl.InputError, match="allow_code=True"):
        bl.load_model(path)
    expected = pipeline.fit(frame[:400], frame["fate"][:400]).predict_proba(frame)
    loaded = bl.load_model(path, allow_code=True)
    np.testing.assert_allclose(loaded.predict_proba(table), expected, atol=1e-4)


def test_an_estimator_that_cannot_be_pickled_leaves_no_file(table, tmp_path):
    class Local(LinearRegression):
        pass

    model = bl.train_suite(table, "amount", Local(), **QUICK)[0]["amount"]["Local"]
    with pytest.raises(bl.InputError, match="Cannot save 'Local'"):
        model.save(tmp_path / "m.model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", NAMES)
def test_models_of_the_first_format_still_open(name):
    """Never regenerate these files: they stand for those that users have."""
    expected = json.loads((SAVED / "expected.json").read_text())
    model = bl.load_model(SAVED / f"{name}.model")
    np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected[name], atol=1e-6)


def test_files_that_are_no_models(tmp_path):
    (tmp_path / "cut").write_bytes((SAVED / "lgb.model").read_bytes()[:200])
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("model.json", '{"format": "baselift model", "format_version": 99}')
    for name, message in {"cut": "whole file", "newer": "Upgrade", "none": "no file"}.items():
        with pytest.raises(bl.InputError, match=message):
            bl.load_model(tmp_path / name)


def trained_on(levels, **settings):
    """A model that predicts the place of a level in `levels`."""
    rows = {"k": levels * 100, "y": [float(at) for at in range(len(levels))] * 100}
    models, _ = bl.train_suite(rows, "y", "linear", task="regression", enabled=False, **settings)
    return models["y"]["linear"]


@pytest.mark.parametrize("levels", [["no", "yes"], ["N", "Y"], [False, True]])
@pytest.mark.parametrize("new", [["No", "Yes"], ["n", " Y"], [False, True], [0, 1]])
def test_yes_and_no_may_be_spelt_anew(tmp_path, levels, new):
    model, path = trained_on(levels), tmp_path / "new.csv"
    pl.DataFrame({"k": new, "other": [1, 2]}).write_csv(path)
    for data in ({"k": new}, path):
        assert model.predict(data) == pytest.approx([0, 1], abs=0.05)


def test_a_level_is_respelt_only_if_it_can_mean_one(logged):
    model = trained_on(["ab", "AB", "New York", "z"])
    found = model.predict({"k": ["new  york ", "AB", "Ab", None]})
    assert found[:2] == pytest.approx([2, 1], abs=0.05) and found[2] == found[3]
    assert not logged("UNSEEN_LEVELS")
    model.predict({"k": ["z", "p", "q", None]})
    assert len(logged("UNSEEN_LEVELS 2 of the 3 values of 'k'")) == 1
    kept = model.predict({"k": ["Z", None]}, spellings="keep")
    assert kept[0] == kept[1]


def test_the_cell_that_is_no_number_is_named(tmp_path):
    (tmp_path / "new.csv").write_text("k,other\n1,a\nn.a.,b\n")
    with pytest.raises(bl.InputError, match=r"'n\.a\.'"):
        trained_on([1, 2, 3]).predict(tmp_path / "new.csv")
