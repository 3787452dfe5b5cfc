"""What the other two packages may use of this folder's modules, beside the public names."""

from ._batch import spread
from ._observation import STATE, animal_frequency, as_rows, checked_rows, features_space
from ._options import changed, profiles_by_seat, read_profile
from ._records import append_record, parse_record, record_line, require_appendable

__all__ = [
    "STATE",
    "animal_frequency",
    "append_record",
    "as_rows",
    "changed",
    "checked_rows",
    "features_space",
    "parse_record",
    "profiles_by_seat",
    "read_profile",
    "record_line",
    "require_appendable",
    "spread",
]
