"""Finds the packages, which pyproject.toml could only list by hand. All else is declared there."""

from setuptools import find_namespace_packages, setup

FOLDERS = {
    "dackel_env": "dackel_env",
    "dackel_agents": "agents/dackel_agents",
    "dackel_train": "train/dackel_train",
    "dackel_train.configs": "configs",
}
INNER = [
    f"{package}.{inner}"
    for package, folder in FOLDERS.items()
    for inner in find_namespace_packages(folder)
]

# Every file in a package's folder ships with it.
setup(package_dir=FOLDERS, packages=[*FOLDERS, *INNER], package_data={"": ["*"]})
