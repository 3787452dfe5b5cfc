"""Sweeps that train: what they keep, what they refuse, and how they go on."""

import csv
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
import yaml
from PIL import Image

from breaking import killed, out_of_space
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError
from dackel_env._base.files import locked
from dackel_train import resume, sweep, train
from dackel_train._algorithms.ppo.learner import Learner
from learning import stop_after
from playing import AGENTS, FIXTURES

UNRULY, OWN = f"{FIXTURES / 'unruly.py'}:Unruly,fault=", FIXTURES / "own_code.py"
LOWEST = "class Mine:\n    def act(self, turns): return turns.action_mask.argmax(1)\n"


@pytest.fixture
def brief(tiny, tmp_path, monkeypatch):
    """A base of two updates, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    env = tiny["env"] | {"max_rounds": 3}
    return tiny | {"steps": 600, "env": env, "evaluation": {"games": 8, "times": 1}}


def before_each_update(monkeypatch, act):
    iterate = Learner.iterate

    def after_acting(learner):
        act(learner)
        return iterate(learner)

    monkeypatch.setattr(Learner, "iterate", after_acting)


def outcome_in(folder):
    """All but the times."""
    tables = {
        path.relative_to(folder): pd.read_csv(path).filter(regex="^(?!.*second)").to_csv()
        for path in (*folder.glob("*/*/metrics.csv"), folder / "curves.csv")
    }
    files = (*folder.glob("*/*/checkpoint.*"), *folder.glob("*/*/checkpoints/*"))
    files += tuple(folder / name for name in ("runs.csv", "sweep.csv", "sweep.json"))
    return tables, {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_sweep_keeps_finished_runs_and_resumes_broken_ones(tiny, tmp_path, monkeypatch, capsys):
    config = {"base": tiny, "grid": {"ppo.entropy": ["1e-2", 0.2]}, "seeds": [0, 1]}
    started = []

    def interrupt_the_second(learner):
        if learner.updates == 0:
            started.append((learner._config.ppo.entropy[0], learner._config.seed))
        if len(started) == 2 and learner.updates == 2:
            raise KeyboardInterrupt

    before_each_update(monkeypatch, interrupt_the_second)
    with pytest.raises(KeyboardInterrupt, match="The same command goes on"):
        sweep(config, tmp_path)
    result = sweep(config, tmp_path)
    assert "Keeping 1 of 4 runs" in capsys.readouterr().err
    assert started == [(0.01, 0), (0.01, 1), (0.01, 1), (0.2, 0), (0.2, 1)]
    assert [(s["setting"], s["seeds"]) for s in result["settings"]] == [
        ("ppo.entropy=0.01", [0, 1]),
        ("ppo.entropy=0.2", [0, 1]),
    ]
    table = pd.read_csv(tmp_path / "runs.csv")
    pd.testing.assert_frame_equal(table, pd.DataFrame(result["runs"]))
    assert table[["ppo.entropy", "seed"]].values.tolist() == [
        [0.01, 0],
        [0.01, 1],
        [0.2, 0],
        [0.2, 1],
    ]
    for row in table.itertuples():
        assert row.win_share == pd.read_csv(tmp_path / row.run / "metrics.csv").win_share.iloc[-1]
    assert Image.open(tmp_path / "learning_curves.png").width > 500
    assert resume(tmp_path / "ppo.entropy=0.2" / "seed-1")
    with pytest.raises(DackelError, match="another config, which differs in steps"):
        sweep(config, tmp_path, overrides=["base.steps=99"])


def test_a_newer_sweeps_folder_is_refused_and_left_alone(tiny, tmp_path):
    (tmp_path / "sweep.json").write_text(newer := '{"format": "dackel-sweep", "version": 4}')
    with pytest.raises(DackelError, match=r"sweep.json has version 4.*newer"):
        sweep({"base": tiny, "seeds": [0]}, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [newer]


def test_a_second_command_on_the_folder_is_refused(brief):
    with locked(Path("out")), pytest.raises(DackelError, match="another process is working in out"):
        sweep({"base": brief, "seeds": [0]}, "out")


def test_a_diverging_run_does_not_stop_the_others(tiny, tmp_path, no_pictures):
    result = sweep(
        {"base": tiny, "grid": {"ppo.learning_rate": [1e30, 1e-3]}, "seeds": [0]}, tmp_path
    )
    assert [each["setting"] for each in result["settings"]] == ["ppo.learning_rate=0.001"]
    assert "not finite" in result["failures"][0]["cause"]
    assert [row["finished"] for row in result["runs"]] == [False, True]


def test_ctrl_c_in_a_runs_last_update_stops_the_sweep(brief, monkeypatch, no_pictures):
    before_each_update(monkeypatch, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        sweep({"base": brief | {"steps": 1}, "seeds": [0, 1]}, "out")
    assert [path.name for path in Path("out/base").iterdir()] == ["seed-0"]


def test_a_run_without_its_last_weights_is_not_finished(brief, no_pictures):
    config = {"base": brief | {"checkpoints": {"every": 200}}, "seeds": [0]}
    sweep(config, "out")
    unbroken, run = outcome_in(Path("out")), Path("out/base/seed-0")
    shutil.copy(min(run.glob("checkpoints/*")), run / "checkpoint.safetensors")
    assert outcome_in(Path("out")) != unbroken
    sweep(config, "out")
    assert outcome_in(Path("out")) == unbroken


def test_lost_metrics_are_made_again_or_named(brief, no_pictures):
    config, run = {"base": brief, "seeds": [0]}, Path("out/base/seed-0")
    whole, lines = sweep(config, "out"), (run / "metrics.csv").read_text().splitlines(True)
    (run / "metrics.csv").unlink()
    Path("out/sweep.json").write_text("{")
    assert sweep(config, "out") == whole
    assert (run / "metrics.csv").read_text() == "".join(lines)
    (run / "resume.safetensors").unlink()
    (run / "metrics.csv").write_text("".join(lines[:2]))
    result = sweep(config, "out")
    assert (result["settings"], "lost its metrics" in result["failures"][0]["cause"]) == ([], True)


@pytest.mark.slow
@pytest.mark.parametrize("travels", [False, True])
@pytest.mark.parametrize("broken", [killed, out_of_space])
def test_a_sweep_goes_on_from_each_of_its_writes(broken, travels, brief, no_pictures, monkeypatch):
    config, out = {"base": brief | {"checkpoints": {"every": 400}}, "seeds": [0, 1]}, Path("out")
    expected = sweep(config, out), outcome_in(out)
    shutil.rmtree(out)
    if travels:  # Its files are sent and received as on a cluster.
        monkeypatch.setattr("dackel_agents._workers.executor.Executor.shares_files", False)
    rounds = 0
    for where in broken(lambda: sweep(config, out), out):
        assert (sweep(config, out), outcome_in(out)) == expected, where
        rounds += 1
    assert rounds > 20


@pytest.mark.parametrize(
    ("keys", "edited", "message"),
    [
        ({"opponents": "mine.py:Mine"}, "mine.py", r"opponents.0 mine.py:Mine has changed \(mine"),
        ({"opponents": "mine.py:Mine"}, "helper.py", r"mine.py:Mine has changed \(helper.py\)"),
        ({"shaping": "own.py:flat_potential"}, "own.py", "shaping own.py:flat_potential has chan"),
    ],
)
def test_a_finished_run_whose_files_have_changed_is_refused(
    keys, edited, message, brief, no_pictures
):
    shutil.copy(OWN, "own.py")
    Path("mine.py").write_text("import helper\n" + LOWEST)
    Path("helper.py").write_text("")
    config = {"base": brief | keys, "seeds": [0]}
    first = sweep(config, "out")
    assert sweep(config, "out") == first and not first["failures"]
    Path(edited).write_text(Path(edited).read_text() + "changed = True\n")
    with pytest.raises(DackelError, match=f"out/base/seed-0 was trained with other .*{message}"):
        sweep(config | {"seeds": [1, 0]}, "out")
    assert not Path("out/base/seed-1").exists()


def test_a_sweep_goes_on_after_it_has_been_moved_with_its_code(
    brief, no_pictures, monkeypatch, tmp_path, capsys
):
    (first := tmp_path / "first").mkdir()
    monkeypatch.chdir(first)
    shutil.copy(OWN, "own.py")
    Path("mine.py").write_text(LOWEST)
    base = brief | {"shaping": "own.py:flat_potential"}
    config = {"base": base, "grid": {"opponents": ["mine.py:Mine"]}, "seeds": [0]}
    (row,) = sweep(config, "out")["runs"]
    assert row["opponents"] == '{"mine.py:Mine":1.0}'
    monkeypatch.chdir(first.rename(tmp_path / "second"))
    with pytest.raises(DackelError, match=r"config\.yaml.*first"):
        sweep(config, "out", overrides=["base.steps=99"])
    assert sweep(config | {"seeds": [0, 1]}, "out")["runs"][0] == row
    assert "Keeping 1 of 2 runs" in capsys.readouterr().err
    assert resume(Path("out", row["run"]))


def test_an_opponent_is_read_once_for_the_whole_sweep(brief, monkeypatch, no_pictures):
    shutil.copy(Spec.parse("champion").checkpoint, rival := Path("rival.safetensors"))
    base = brief | {"opponents": f"{rival},memory=hazy"}
    config = {"base": base, "grid": {"ppo.clip": [0.1, 0.2]}, "seeds": [0]}
    sweep(config, "unbroken")
    before_each_update(monkeypatch, lambda _: rival.unlink(missing_ok=True))
    assert sweep(config, "out")["failures"] == []
    for path in Path("unbroken").glob("*/*/checkpoint.*"):
        assert Path("out", *path.parts[1:]).read_bytes() == path.read_bytes()


def test_each_settings_opponent_plays_with_its_own_helper(brief, no_pictures):
    for name, agent in (("alice", "random"), ("bob", "racer")):
        Path(name).mkdir()
        Path(name, "helper.py").write_text(f"NAME = {agent!r}")
        Path(name, "agent.py").write_text(
            "import dackel_agents, helper\ndef Mine(): return dackel_agents.load(helper.NAME)"
        )
    opponents = ["alice/agent.py:Mine", "bob/agent.py:Mine", "random", "racer"]
    result = sweep({"base": brief, "grid": {"opponents": opponents}, "seeds": [0]}, "out")
    alice, bob, random, racer = (
        pd.read_csv(Path("out", row["run"], "metrics.csv")).value_loss.iloc[-1]
        for row in result["runs"]
    )
    assert alice == random != racer == bob


def test_an_opponents_weight_may_be_zero(brief, no_pictures):
    base = brief | {"opponents": {"self": 1}}
    result = sweep({"base": base, "grid": {"opponents.bayes": [0, 1]}, "seeds": [0]}, "out")
    rows = [(row["opponents.bayes"], row["finished"]) for row in result["runs"]]
    assert rows == [(0, True), (1, True)]


def test_what_stored_runs_cannot_vouch_for_is_said_once(brief, no_pictures):
    config = {"base": brief | {"opponents": "champion"}, "seeds": [0, 1]}
    sweep(config, "out")
    for path in Path("out").glob("*/*/run.json"):
        about = json.loads(path.read_text()) | {"version": 1, "packages": {"dackel-drauf": "0.0.1"}}
        path.write_text(json.dumps(about))
    with pytest.warns(UserWarning) as heard:
        sweep(config, "out")
    unchecked, release = (str(each.message) for each in heard)
    assert (
        unchecked
        == "2 of the sweep's stored runs cannot tell whether opponents.0 champion has changed"
    )
    assert "were trained by release 0.0.1" in release


def test_an_old_runs_goal_is_pointed_out_when_the_seats_change(brief, no_pictures):
    shutil.copytree(FIXTURES / "stored/run", "old")
    stored = yaml.safe_load(Path("old/config.yaml").read_text())
    env = stored["env"] | {"num_players": 2, "goal": 2, "max_rounds": 2}
    Path("old/config.yaml").write_text(yaml.safe_dump(stored | {"env": env, "steps": 1}))
    with pytest.warns(UserWarning, match="env.goal stays 2"):
        sweep({"base": "old/config.yaml", "grid": {"env.num_players": 4}, "seeds": [0]}, "out")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"opponents": "racer,depth=2"}, "unexpected keyword argument 'depth'"),
        ({"shaping": f"{OWN}:missing"}, "has no class missing"),
    ],
)
def test_a_wrong_name_is_refused_before_any_run(keys, message, brief):
    with pytest.raises(DackelError, match=message):
        sweep({"base": brief | keys, "seeds": [0]}, "out")
    assert not Path("out").exists()


def test_exploitability_and_further_opponents_are_summed_up(brief, dackel):
    evaluation = {"games": 8, "times": 1, "exact": True, "opponent": ["random", "trusting"]}
    base = brief | {"env": {"preset": "tiny"}, "evaluation": evaluation}
    grid = {"env.memory.0.focus": 20}
    Path("exact.yaml").write_text(yaml.safe_dump({"base": base, "grid": grid, "seeds": [0, 1]}))
    status, out, _ = dackel("sweep", "exact.yaml")
    runs = [pd.read_csv(f"runs/exact/env.memory.0.focus=20/seed-{n}/metrics.csv") for n in (0, 1)]
    (row,) = csv.DictReader(Path("runs/exact/sweep.csv").read_text().splitlines())
    for measure in ("exploitability", "win_share_2"):
        mean = sum(run[measure].iloc[-1] for run in runs) / 2
        assert float(row[f"{measure}_iqm"]) == pytest.approx(mean)
    assert status == 0 and f"{float(row['exploitability_iqm']):.4f}" in out


def test_own_networks_inputs_losses_and_potentials_are_swept(brief, no_pictures):
    network = {"kind": f"{OWN}:Recurrent", "inputs": f"{OWN}:recall", "options": {"hidden": 4}}
    base = brief | {"network": network, "shaping": f"{OWN}:flat_potential"}
    base["ppo"] = base["ppo"] | {"extra_loss": f"{OWN}:noisy_loss"}
    result = sweep({"base": base, "grid": {"network.options.hidden": [4, 8]}, "seeds": [0]}, "out")
    assert [row["network.options.hidden"] for row in result["runs"]] == [4, 8]
    small, large = (Path("out", row["run"]) for row in result["runs"])
    assert pd.read_csv(small / "metrics.csv").extra_loss.iloc[-1] > 0
    sizes = [(run / "checkpoint.safetensors").stat().st_size for run in (small, large)]
    assert sizes[0] < sizes[1] and result["failures"] == []


@pytest.mark.slow
def test_a_crash_or_a_hang_is_the_failure_of_its_run_alone(brief, dackel):
    Path("idle.py").write_text("import time\nclass Idle:\n    def act(self, _): time.sleep(300)")
    opponents = [f"{UNRULY}exit", "idle.py:Idle", f"{AGENTS}:Passer"]
    config = {"base": brief, "grid": {"evaluation.opponent": opponents}, "seeds": [0]}
    Path("all.yaml").write_text(yaml.safe_dump(config))
    status, out, err = dackel("sweep", "all.yaml", "--time-limit", 3, "--json")
    result = json.loads(out)
    assert (status, [row["finished"] for row in result["runs"]]) == (1, [False, False, True])
    assert f"failed: agent {UNRULY}exit ended its process (exit status 0)" in err
    assert "failed: agent idle.py:Idle ran past the time limit of 3 s" in err


@pytest.mark.slow
def test_workers_keep_a_crash_away_even_if_one_run_is_left(brief):
    result = sweep({"base": brief | {"opponents": f"{UNRULY}exit"}, "seeds": [0]}, "out", workers=2)
    assert "ended its process" in result["failures"][0]["cause"]


def test_built_in_sources_need_no_process_of_their_own(brief, dackel, monkeypatch, no_pictures):
    updated_in = set()
    before_each_update(monkeypatch, lambda _: updated_in.add(os.getpid()))
    Path("plain.yaml").write_text(yaml.safe_dump({"base": brief, "seeds": [0]}))
    assert (dackel("sweep", "plain.yaml")[0], updated_in) == (0, {os.getpid()})


def test_an_opponent_that_plays_otherwise_is_refused_though_its_code_is_the_same(
    brief, no_pictures
):
    Path("mine.py").write_text(
        "import dackel_agents, pathlib\n"
        "def Mine(): return dackel_agents.load(pathlib.Path('inner.txt').read_text())"
    )
    Path("inner.txt").write_text("racer")
    config = {"base": brief | {"opponents": "mine.py:Mine"}, "seeds": [0]}
    assert sweep(config, "out") == sweep(config, "out")
    train(config["base"], "run", callback=stop_after(1, StopIteration))
    Path("inner.txt").write_text("random")
    for going_on in (lambda: sweep(config, "out"), lambda: resume("run")):
        with pytest.raises(DackelError, match=r"mine.py:Mine has changed \(its moves\)"):
            going_on()


def test_a_setting_without_a_winner_has_no_share(brief, dackel):
    base = brief | {"env": {"num_players": 2}}
    config = {"base": base, "grid": {"env.max_rounds": [1, 9]}, "seeds": [0, 1]}
    Path("short.yaml").write_text(yaml.safe_dump(config))
    status, out, _ = dackel("sweep", "short.yaml")
    assert (status, re.search(r"max_rounds=1 +2 +n/a +n/a +16", out) is not None) == (0, True)
    none, some = (x["measures"]["win_share"] for x in sweep("short.yaml")["settings"])
    assert (none["scores"], none["iqm"], none["ci95"]) == ([None, None], None, None)
    assert (none["truncated"], some["truncated"] < 16, some["iqm"] < 0.5) == (16, True, True)
    for table in ("runs.csv", "sweep.csv"):
        row = pd.read_csv(Path("runs/short", table)).iloc[0]
        assert row.truncated > 0 and row.filter(regex="^(win_share|iqm)").isna().all()
