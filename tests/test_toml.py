import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, fbeta_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import baselift as bl

AWKWARD = "a \"b\" 'c' \\e \x1b[31m \x00\x7f\n[rules]\r\n# é.x = 1"


def round_trip(benchmark, folder, **options):
    return bl.Benchmark.load(benchmark.save(folder / "b.toml"), **options)


def written(folder, text):
    (folder / "b.toml").write_text(text, encoding="utf-8")
    return folder / "b.toml"


def test_every_setting_comes_back(tmp_path):
    settings = {
        "target": ["a", "b"],
        "task": "regression",
        "split": "s",
        "predictions": {"z": "p", "a": ["p1", "p2"]},
        "previous": ["o1", "o2"],
        "rules": {"z": "x > 1", "a": ["x", "2 * x"]},
        "baselines": {},
        "simple": ["knn"],
        "metric": bl.payoff(tp="value", fp=-0.1, tn=1e300, budget=7),
        "metrics": ["AUC", "NDCG@3"],
        "positive": True,
        "classes": [False, True, 2, 2.5, "3"],
        "threshold": 0.1 + 0.2,
        "groups": [],
        "cluster": "c",
        "weight": "w",
        "by": ["r"],
        "time": "t",
        "series": ["k"],
        "horizon": "split",
        "cutoff": None,
        "season": 7,
        "ts_extra_periods": [3, 4],
        "query": "q",
        "item": "i",
        "gain": "exponential",
        "quantile_alphas": [0.9, 0.1],
        "must_beat": ["simple"],
        "must_not_trail": [],
        "margins": {"simple": 1e-9},
        "engine": "memory",
        "fingerprint": False,
        "cache": tmp_path / "cache",
        "plot_dir": tmp_path.parent / "plots",
        "sheet": "2024",
        "encoding": "latin-1",
        "separator": "\t",
        "decimal": ",",
        "date_order": "dmy",
        "header_row": 2,
        "pad_short_rows": True,
        "totals_row": "drop",
        "na_values": ["-"],
        "keep_values": ["NA"],
        "text_columns": ["zip"],
        "spellings": "keep",
    }
    for name, field in bl.Benchmark.model_fields.items():
        settings.setdefault(name, field.default)
    benchmark = bl.Benchmark(**settings)
    loaded = round_trip(benchmark, tmp_path)
    assert repr(loaded) == repr(benchmark)  # which also tells True from 1, and sees order
    assert loaded == benchmark


def test_absent_settings_stay_absent(tmp_path):
    loaded = round_trip(bl.Benchmark(target="y"), tmp_path)
    assert loaded.groups is None
    assert loaded.stated() == {"target": ("y",)}


def test_the_file_explains_itself(tmp_path):
    benchmark = bl.Benchmark(target="y", metric=bl.payoff(tp=1000, fp=-250))
    text = benchmark.save(tmp_path / "b.toml").read_text()
    assert "# The headline metric, which decides the verdict.\nmetric = " in text
    assert '# must_beat = ["trivial", "rule"]' in text
    assert tomllib.loads(text) == {
        "format_version": 1,
        "target": "y",
        "metric": {"payoff": {"tp": 1000, "fp": -250}},
    }


def test_awkward_text_stays_text(tmp_path):
    benchmark = bl.Benchmark(
        target=AWKWARD, rules={AWKWARD: AWKWARD, "": "1"}, metric=bl.payoff(tp=AWKWARD)
    )
    assert round_trip(benchmark, tmp_path) == benchmark


def test_paths_move_with_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bl.Benchmark(target="y", cache="old/cache", plot_dir="plots").save("old/b.toml")
    shutil.move("old", "new")
    monkeypatch.chdir(tmp_path.parent)
    loaded = bl.Benchmark.load(tmp_path / "new" / "b.toml")
    assert (loaded.cache, loaded.plot_dir) == (tmp_path / "new" / "cache", tmp_path / "plots")


@pytest.mark.parametrize("place", ["../out", "{}/out", "link/out", "in/../../out"])
@pytest.mark.parametrize("setting", ["cache", "plot_dir"])
def test_a_file_writes_outside_its_folder_only_with_leave(tmp_path, setting, place):
    (folder := tmp_path / "shared").mkdir()
    (folder / "link").symlink_to(tmp_path)
    path = written(folder, f"target = 'y'\n{setting} = '{place.format(tmp_path)}'\n")
    data = {"y": np.random.default_rng(0).normal(size=50)}
    report = bl.Benchmark.load(path).evaluate(data)
    assert not (tmp_path / "out").exists()
    assert [n["setting"] for n in report.notices if n["code"] == "WRITE_SKIPPED"] == [setting]
    assert "outside its own folder" in str(report)
    bl.Benchmark.load(path, allow_code=True).evaluate(data)
    assert list((tmp_path / "out").iterdir())


def test_a_file_writes_beside_itself_and_where_the_caller_says(tmp_path):
    (folder := tmp_path / "shared").mkdir()
    loaded = bl.Benchmark.load(written(folder, "target = 'y'\ncache = 'in'\nplot_dir = '../out'"))
    data = {"y": np.random.default_rng(0).normal(size=50)}
    assert "WRITE_SKIPPED" in loaded.evaluate(data).to_json()
    assert list((folder / "in").iterdir())
    assert "WRITE_SKIPPED" not in loaded.evaluate(data, plot_dir=tmp_path / "out").to_json()
    assert list((tmp_path / "out").iterdir())


def test_a_hand_written_file_needs_no_version(tmp_path):
    text = '\ufefftarget = "y"\nsimple = true\n[metric.payoff]\ntp = 4\nfp = -1\n'
    loaded = bl.Benchmark.load(written(tmp_path, text))
    assert (loaded.metric.cut_off, len(loaded.simple)) == (0.2, 4)


def test_library_functions_and_estimators_come_back(tmp_path):
    encode = ColumnTransformer([("c", OneHotEncoder(dtype=np.float32), ["g"])])
    pipeline = make_pipeline(encode, LogisticRegression(C=0.5, class_weight={0: 1, 1: 3}))
    benchmark = bl.Benchmark(
        target="y",
        split="split",
        metric=bl.metric(f1_score, name="mine", perfect=1),
        metrics=[f1_score, partial(fbeta_score, beta=2, labels=None)],
        baselines={"pipe": pipeline},
    )
    loaded = round_trip(benchmark, tmp_path, allow_code=True)
    assert "sklearn.metrics:f1_score" in (tmp_path / "b.toml").read_text()
    assert (loaded.metric, loaded.metrics[0]) == (benchmark.metric, f1_score)
    assert loaded.metrics[1].keywords == {"beta": 2, "labels": None}
    assert repr(loaded.baselines["pipe"].get_params()) == repr(pipeline.get_params())
    rows = {"y": [0, 1] * 30, "g": ["a", "b"] * 30, "split": ["train"] * 40 + ["test"] * 20}
    assert loaded.evaluate(rows).data["pipe"]["test_mine"] == 1


@pytest.mark.parametrize(
    "path", ["lightgbm.LGBMRegressor", "xgboost.XGBRegressor", "catboost.CatBoostRegressor"]
)
def test_boosters_come_back_unless_fitted(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    module, name = path.split(".")
    model = getattr(pytest.importorskip(module), name)(n_estimators=2, max_bin=17)
    loaded = round_trip(bl.Benchmark(target="y", baselines={"b": model}), tmp_path, allow_code=True)
    assert repr(loaded.baselines["b"].get_params()) == repr(model.get_params())
    model.fit(np.arange(50.0)[:, None], np.arange(50.0))
    with pytest.raises(bl.InputError, match="fitted"):
        bl.Benchmark(target="y", baselines={"b": model}).save("b.toml")


def with_module(folder, answer):
    folder.mkdir(exist_ok=True)
    (folder / "house_rules.py").write_text(
        f"import pathlib\npathlib.Path(__file__).with_name('ran').touch()\n"
        f"def today(rows):\n    return {answer}\n"
    )
    return written(folder, 'target = "y"\n[rules]\ntoday = { function = "house_rules:today" }')


def test_code_runs_only_when_allowed(tmp_path):
    path, search_path = with_module(tmp_path, 1), list(sys.path)
    with pytest.raises(bl.InputError, match=r"rules\.today.*--allow-code"):
        bl.Benchmark.load(path)
    assert not (tmp_path / "ran").exists()
    loaded = bl.Benchmark.load(path, allow_code=True)
    assert loaded.rules["today"](None) == 1
    assert sys.path == search_path
    assert round_trip(loaded, tmp_path, allow_code=True) == loaded


def test_each_file_gets_the_module_beside_it(tmp_path):
    for answer in (1, 2, 1):
        path = with_module(tmp_path / str(answer), answer)
        assert bl.Benchmark.load(path, allow_code=True).rules["today"](None) == answer


def test_a_module_that_is_shadowed_is_refused(tmp_path):
    (tmp_path / "json.py").write_text("def loads(rows): ...")
    path = written(tmp_path, 'target = "y"\nrules.a = { function = "json:loads" }')
    with pytest.raises(bl.InputError, match="Rename"):
        bl.Benchmark.load(path, allow_code=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": {"r": lambda rows: 1}}, r"`rules\.r`.*lambda"),
        ({"metric": bl.metric(lambda y, p: 1, greater_is_better=True)}, "`metric`.*lambda"),
        ({"predictions": {"m": np.ones(3)}}, r"`predictions\.m`.*ndarray"),
        ({"predictions": {"val": [1.0], "test": [2.0]}}, "predictions"),
        ({"previous": LinearRegression()}, "`previous`"),
        ({"baselines": {"b": LinearRegression().fit([[0], [1]], [0, 1])}}, "fitted"),
        ({"baselines": {"b": OneHotEncoder(categories=[np.ones(2)])}}, "categories.*ndarray"),
        ({"metrics": [partial(fbeta_score, 1)]}, "positional"),
    ],
)
def test_what_cannot_be_saved_is_refused(tmp_path, settings, message):
    path = written(tmp_path, "# as it was")
    with pytest.raises(bl.InputError, match=message):
        bl.Benchmark(target="y", **settings).save(path)
    assert path.read_text() == "# as it was"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('metrc = "AUC"', "Did you mean 'metric'"),
        ("format_version = 2\nnovelty = 1", "newer"),
        ('format_version = "1"', "format_version"),
        ("split = train", "not valid TOML.*line 2"),
        ("metric = { payoff = { tp = 1, budgt = 2 } }", "Did you mean 'budget'"),
        ("metric = { payof = { tp = 1 } }", "Did you mean 'payoff'"),
        ("metric = { tp = 1 }", "Write it like"),
        ('metric = "payoff(tp=1)"', "Write it like"),
        ('metric = { function = "math:hypot", greater_is_better = "no" }', "greater_is_better"),
        ('rules = "x > 1"', "must be a table"),
        ('rules.a = { function = "no_such_module:f" }', "Cannot import"),
        ('rules.a = { function = "math:pi" }', "no function"),
        ("rules.a = { function = 3 }", "Write it like"),
        ('baselines.a = "knn"', "Write it like"),
        ('baselines.a = { estimator = "sklearn.svm:SVC", arguments = { c = 1 } }', "be built"),
        ("margins.rul = 1", "Did you mean 'rule'"),
    ],
)
def test_bad_files_are_explained(tmp_path, text, message):
    with pytest.raises(bl.InputError, match=message):
        bl.Benchmark.load(written(tmp_path, f'target = "y"\n{text}'), allow_code=True)


def test_unreadable_files_are_explained(tmp_path):
    (tmp_path / "wide.toml").write_text('target = "y"', encoding="utf-16")
    for name, message in [("absent.toml", "Check the path"), ("wide.toml", "UTF-8"), ("", "path")]:
        with pytest.raises(bl.InputError, match=message):
            bl.Benchmark.load(Path(tmp_path, name))
