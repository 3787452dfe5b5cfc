"""Turns an agent's class or factory into a spec, which a run's config.yaml can hold as text."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from dackel_agents._code.hooks import code_behind
from dackel_agents._roster.spec import Spec
from dackel_env._base.settings import SettingError


def spec_naming(factory: Callable[..., Any]) -> Spec:
    """Return the spec `module:name` for a class, a function, or a `partial` of one with keywords.

    It names the imported module and not its file, so the run sees what the program has changed in
    the class since the import.
    """
    inner, keywords = factory, {}
    if isinstance(factory, partial) and not factory.args:
        inner, keywords = factory.func, factory.keywords
    module, name = str(getattr(inner, "__module__", "")), getattr(inner, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is not inner:
        raise SettingError(
            f"a run cannot keep {Spec(factory)}, since it has no name by which to import it. "
            "Define it at the top level of a file"
        )
    if behind := code_behind(module):
        module = str(replace(behind[0], module=behind[1]))
    spec = Spec.parse(str(Spec(module, name, keywords)))
    if spec.keywords != keywords or "memory" in keywords:
        raise SettingError(
            f"a run cannot keep the keywords of {Spec(factory)}. "
            "Give them in a function of your own, at the top level of a file"
        )
    return spec
