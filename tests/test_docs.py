import doctest
import itertools
import re
import runpy
import shlex

import gymnasium
import numpy as np
import pytest
import typer

import dackel_agents.openspiel
import dackel_env.jax
import dackel_env.openspiel
import dackel_train
from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._play.study_config import StudyConfig
from dackel_train._cli import app
from dackel_train._config.reader import Draft
from dackel_train._config.training import TrainConfig
from dackel_train._experiments.sweep.config import SweepConfig
from learning import metrics
from playing import COMPILING, ROOT

PACKAGES = (dackel_env, dackel_agents, dackel_train)
PACKAGES += (dackel_env.jax, dackel_env.openspiel, dackel_agents.openspiel)
TUTORIAL = ROOT / "examples" / "tutorial.ipynb"
TRAINING = ROOT / "docs" / "training.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def write_files_of(page, folder):
    """A block of code that begins with a file's name is that file."""
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (folder / named[1]).write_text(code, "utf-8")


def parse(line):
    _, name, *words = shlex.split(line, comments=True)
    assert COMMANDS[name].make_context(name, words).params


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "docs"})


@pytest.mark.parametrize("recipe", blocks(TRAINING, "yaml"), ids=itertools.count())
def test_each_recipe_for_training_learns(recipe, tmp_path):
    write_files_of(TRAINING, tmp_path)
    (tmp_path / "c.yaml").write_text(recipe)
    short = ["steps=16_000", "env.preset=tiny", "threads=1", "evaluation.opponent=random"]
    if "reinforce.py" not in recipe:
        short += ["ppo.games=64", "ppo.rollout=16", "ppo.minibatch=256", "ppo.learning_rate=0.01"]
    rows = metrics(dackel_train.train(tmp_path / "c.yaml", tmp_path / "run", overrides=short))
    assert float(rows[-1]["win_share_low"]) > float(rows[0]["win_share_high"])


def test_the_first_example_says_who_won(capsys):
    exec(blocks(ROOT / "README.md", "python")[0], {})
    assert capsys.readouterr().out == "racer wins as player_0\n"


def test_the_description_on_show_is_the_one_that_its_code_gives():
    page, names = ROOT / "docs" / "text.md", {}
    exec(blocks(page, "python")[-1], names)
    assert blocks(page, "text") == [names["situation"] + "\n"]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_the_examples_in_the_reference_run(package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {module.__name__: module for module in (*PACKAGES, gymnasium)} | {"np": np}
    names |= {name: getattr(each, name) for each in PACKAGES for name in each.__all__}
    runner = doctest.DocTestRunner()
    for name in package.__all__:
        assert names[name].__doc__, f"{name} has no docstring"
        for example in doctest.DocTestFinder().find(names[name], name, globs=names):
            runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)


@pytest.mark.slow
def test_the_tutorial_runs_and_is_stored_without_outputs(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(TUTORIAL, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert (kinds.count("image/png"), kinds.count("text/html")) == (2, 4)
    errors = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert errors.removeprefix(COMPILING) == ""


@each_page
def test_commands_configs_and_links_are_valid(page, tmp_path):
    for line in re.findall(r"^dackel .*", "".join(blocks(page, "sh")), re.MULTILINE):
        parse(line)
    write_files_of(page, tmp_path)
    for text in blocks(page, "yaml"):
        (tmp_path / "c.yaml").write_text(text)
        telling_keys = {"seeds:": SweepConfig, "agents:": TournamentConfig, "consent:": StudyConfig}
        model = next((each for key, each in telling_keys.items() if key in text), TrainConfig)
        Draft.read(tmp_path / "c.yaml").check(model)
    for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def test_the_tables_come_from_the_code():
    tables, everything = (
        runpy.run_path(str(ROOT / "docs" / "tables.py")),
        "".join(p.read_text("utf-8") for p in PAGES),
    )
    assert tables["with_tables"](everything) == everything, "run: python docs/tables.py"
    assert all(table in everything for table in tables["TABLES"].values())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_help_with_an_example(dackel, name):
    status, out, _ = dackel(name, "--help")
    examples = re.findall(rf"^ +(dackel {name} .*)", out, re.MULTILINE)
    assert (status, bool(examples)) == (0, True)
    for example in examples:
        parse(example)
