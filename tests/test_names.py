"""The public names that releases promise. Add to the list. Never change or remove an entry."""

import inspect

import pytest
import typer

import dackel_agents.openspiel
import dackel_env.openspiel
import dackel_train
from dackel_agents._evaluation.tournament.config import TournamentConfig
from dackel_train._cli import app
from dackel_train._config.training import TrainConfig
from dackel_train._studies.sweep.grid import SweepConfig
from playing import FIXTURES


def parameters(function):
    kept = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([p for p in kept if p.name not in ("self", "cls")]))


def members(owner):
    own = [base for base in owner.__mro__ if base.__module__.startswith("dackel")]
    names = {name for base in own for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    return sorted(name for name in names if not name.startswith(("_", "model_")))


def instances():
    batch, env = dackel_env.Batch(1), dackel_env.env()
    step, _ = batch.reset(0), env.reset(0)
    turns = dackel_agents.Turns(step.observation, step.action_mask, step.uniform)
    solo = dackel_agents.SoloEnv(), dackel_agents.SoloVectorEnv(1)
    return batch, env, dackel_env.FeaturesWrapper(env), turns, *solo


def public_surface():
    doors = dackel_env.openspiel, dackel_agents.openspiel
    for package in (dackel_env, dackel_agents, dackel_train, *doors):
        for name in package.__all__:
            thing, title = getattr(package, name), f"{package.__name__}.{name}"
            function = thing.__init__ if inspect.isclass(thing) else thing
            is_ours = (
                inspect.isfunction(function)
                and function.__code__.co_filename.endswith(".py")
                and function.__module__.startswith("dackel")
            )
            yield title + (parameters(function) if is_ours else "")
            for member in members(thing) if inspect.isclass(thing) else ():
                value = getattr(thing, member, None)
                yield f"{title}.{member}" + (
                    parameters(value)
                    if inspect.isfunction(value) or inspect.ismethod(value)
                    else ""
                )
    for each in instances():
        names = sorted(name for name in vars(each) if not name.startswith("_"))
        yield from (f"an instance of {type(each).__name__}: {name}" for name in names)
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"dackel {name} {parameter.opts[0]}" for parameter in command.params)
    for key, value in TrainConfig(steps=1).model_dump().items():
        inner = [f".{name}" for name in value] if isinstance(value, dict) else [""]
        yield from (f"training config: {key}{name}" for name in inner)
    yield from (f"sweep config: {key}" for key in SweepConfig.model_fields)
    yield from (f"tournament config: {key}" for key in TournamentConfig.model_fields)


def test_the_public_names_are_the_pinned_ones():
    assert list(public_surface()) == (FIXTURES / "public_names.txt").read_text().splitlines()


@pytest.mark.parametrize("package", [dackel_env, dackel_agents, dackel_train])
def test_nothing_else_looks_public(package):
    assert {name for name in vars(package) if not name.startswith("_")} <= {
        *package.__all__,
        "configs",
        "openspiel",
    }
