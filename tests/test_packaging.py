import ast
import re
import sys
import tomllib
from importlib import metadata

from playing import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
SOURCES = ("dackel_env", "agents", "train")
NEEDED = [*PROJECT["dependencies"], *(each for x in EXTRAS if x != "dev" for each in EXTRAS[x])]


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


def imported_in(*folders):
    """The distributions whose modules any file there imports."""
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    owners = metadata.packages_distributions() | {"distributed": ["dask"]}
    foreign = {name for name in modules - sys.stdlib_module_names if not name.startswith("dackel")}
    return names(owners.get(name, [name])[0] for name in foreign)


def test_the_declared_dependencies_are_those_that_the_code_imports():
    # Torch imports it for its SummaryWriter, and does not declare it.
    assert imported_in(*SOURCES) | {"tensorboard"} == names(NEEDED)


def test_every_dependency_has_a_lower_bound_and_a_tested_version():
    assert [each for each in NEEDED if ">=" not in each] == []
    pins = [line for line in (ROOT / "constraints.txt").read_text().split("\n") if "==" in line]
    assert names([*NEEDED, *EXTRAS["dev"]]) - names(pins) == set()


def test_a_missing_argument_is_named(dackel):
    """Older releases of typer pass None instead, beside a newer click."""
    status, _, err = dackel("sweep")
    assert (status, "Missing argument" in err) == (2, True)
