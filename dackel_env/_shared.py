"""What the other two packages may use of this folder's modules, beside the public names."""

from ._aec import decision_due, latest_settlement, scene_in
from ._batch import games_in, spread
from ._engine.game import records_of
from ._observation import STATE, animal_frequency, as_rows, checked_rows, features_space
from ._options import changed, profiles_by_seat, read_profile
from ._records import append_record, parse_record, record_line, require_appendable
from ._settlement import settlement_in

__all__ = [
    "STATE",
    "animal_frequency",
    "append_record",
    "as_rows",
    "changed",
    "checked_rows",
    "decision_due",
    "features_space",
    "games_in",
    "latest_settlement",
    "parse_record",
    "profiles_by_seat",
    "read_profile",
    "record_line",
    "records_of",
    "require_appendable",
    "scene_in",
    "settlement_in",
    "spread",
]
