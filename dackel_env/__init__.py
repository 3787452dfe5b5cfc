"""The game Dackel drauf! as a PettingZoo environment and as a batch of games."""

import pettingzoo as _pettingzoo

from ._aec import DraufEnv, GameRecord, env
from ._base.errors import DackelError, IllegalActionError
from ._base.terms import ENV_ID as _ENV_ID
from ._base.terms import Action, Phase
from ._batch import Batch, Step
from ._features import FeaturesWrapper
from ._observation import beliefs, features, view
from ._options import Options
from ._records import read_records, write_records
from ._text.parsing import move_name, parse_action
from ._text.position import describe
from ._text.rules import describe_rules

__all__ = [
    "Action",
    "Batch",
    "DackelError",
    "DraufEnv",
    "FeaturesWrapper",
    "GameRecord",
    "IllegalActionError",
    "Options",
    "Phase",
    "Step",
    "beliefs",
    "describe",
    "describe_rules",
    "env",
    "features",
    "move_name",
    "parse_action",
    "read_records",
    "view",
    "write_records",
]

_pettingzoo.register("aec", _ENV_ID, entry_point="dackel_env:env")
