"""baselift evaluate"""

import json
import os
import subprocess
import sys

import pytest
from tables import make

import baselift as bl
from baselift.cli import main


@pytest.fixture
def file(tmp_path):
    def write(kind):
        make(kind)[0].write_csv(tmp_path / "t.csv")
        return str(tmp_path / "t.csv")

    return write


@pytest.mark.parametrize(
    ("kind", "flags", "more"),
    [
        (
            "regression",
            "--pred m=m --metric mae --metrics R2,MAPE --groups=",
            {"metric": "MAE", "metrics": ["R2", "MAPE"], "groups": []},
        ),
        ("multi_output", "--target z --pred m=m,mz --random-state 3", {"random_state": 3}),
        ("quantile", "--pred m=m1,m5,m9 --quantile-alphas 0.1,0.5,0.9", {}),
        (
            "binary",
            "--pred m --positive 1 --metric payoff(tp=1000,fp=-250,budget=9) "
            "--rule r=m>=0.5 --simple linear",
            {
                "metric": bl.payoff(tp=1000, fp=-250, budget=9),
                "rules": {"r": "m>=0.5"},
                "simple": ["linear"],
            },
        ),
        ("multiclass", "--pred m=mc,mb,ma --classes c,b,a", {}),
        ("ranking", "--pred m=m --query q --item g", {}),
        (
            "panel",
            "--pred m=m --time t --series s --horizon 2 --season 7",
            {"horizon": 2, "season": 7},
        ),
    ],
)
def test_flags_mean_what_keywords_do(kind, flags, more, file, capsys):
    assert (
        main(
            ["evaluate", file(kind), "--target", "y", "--split", "split", "--json", *flags.split()]
        )
        == 0
    )
    frame, settings = make(kind)
    found, expected = (
        json.loads(capsys.readouterr().out),
        bl.evaluate(frame, **settings, **more).to_dict(),
    )
    assert found["data"].keys() == expected["data"].keys()
    for name, row in found["data"].items():
        assert row == pytest.approx(expected["data"][name]), name


def test_every_setting_has_a_flag(capsys):
    with pytest.raises(SystemExit):
        main(["evaluate", "--help"])
    text = capsys.readouterr().out
    assert [
        name for name in bl.Benchmark.model_fields if f"--{name.replace('_', '-')}" not in text
    ] == ["baselines"]


def test_help_loads_no_data_library():
    script = """
import sys
sys.argv = ["baselift", "evaluate", "--help"]
from baselift.cli import main
try:
    main()
finally:
    assert not {"numpy", "polars"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_separate_files(tmp_path, capsys):
    frame, _ = make("regression")
    for split in ("train", "test"):
        frame.filter(split=split).drop("split").write_csv(tmp_path / f"{split}.csv")
    assert (
        main(
            [
                "evaluate",
                "--train",
                str(tmp_path / "train.csv"),
                "--test",
                str(tmp_path / "test.csv"),
                "--target",
                "Y",
                "--pred",
                "m",
            ]
        )
        == 0
    )
    assert capsys.readouterr().out.startswith("Yes: m beats per_group")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evalute", "Did you mean 'evaluate'?"),
        ("evaluate FILE", "`target` is required"),
        ("evaluate --target y", "Give a FILE"),
        ("evaluate FILE --target y --splt split", "Did you mean '--split'?"),
        ("evaluate FILE --target y --threshold high", "`threshold` cannot be 'high'"),
        ("check FILE --target y --must-beat=", "--must-beat is empty"),
        ("evaluate FILE --target y --rule m>=0.5", "--rule takes NAME=EXPR"),
        ("evaluate FILE --target y --metric payoff(tp=1000,fp=250)", "Costs are negative"),
        ("evaluate FILE --target y --save FILE/r.json", "Cannot write"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(words, message, file, capsys):
    assert main([word.replace("FILE", file("binary")) for word in words.split()]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_as_a_process_json_is_alone_on_standard_output(file):
    command = [
        sys.executable,
        "-m",
        "baselift",
        "evaluate",
        file("binary"),
        "--target",
        "y",
        "--json",
        "-v",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["strongest"] == "per_group_prior"
    assert result.stderr.startswith("[DUMMY_BASELINES] target='y'")


SIGNALLER = "lambda _: signal.raise_signal(signal.SIGTERM)"  # whose interrupt a finaliser drops


def run_with(replacement, path, folder):
    """The whole process, with the survey of the table replaced by this statement."""
    script = (
        "import os, signal, time, baselift.cli, baselift.running\n"
        f"def prepare(table, settings): table.engine.scratch(); {replacement}\n"
        "baselift.running.prepare = prepare\n"
        "baselift.cli.run()"
    )
    folder.mkdir()
    words = ["evaluate", path, "--target", "y", "--engine", "streaming"]
    return subprocess.run(
        [sys.executable, "-c", script, *words],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(folder)},
    )


@pytest.mark.parametrize(
    ("trouble", "code", "said"),
    [
        ("1 / 0", 4, "ZeroDivisionError"),
        ("raise MemoryError", 4, "no verdict"),
        ("raise BaseException('as when Polars panics')", 4, "no verdict"),
        ("os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)", 143, "interrupted"),
        (f"type('A', (), {{'__del__': {SIGNALLER}}})(); time.sleep(60)", 143, "interrupted"),
        ("raise KeyboardInterrupt", 130, "interrupted"),
    ],
)
def test_trouble_is_no_failed_gate_and_leaves_nothing_behind(file, tmp_path, trouble, code, said):
    done = run_with(trouble, file("regression"), tmp_path / "scratch")
    assert (done.returncode, said in done.stderr) == (code, True)
    assert not list((tmp_path / "scratch").iterdir())
