"""What the other two packages may use of this folder's modules, beside the public names."""

from ._aec import (
    decision_due,
    display_records_with,
    game_in,
    history_in,
    latest_settlement,
    scene_in,
)
from ._batch import MAX_GAMES, batch_of, final_states, games_in, history_of, spread
from ._engine.game import records_of
from ._history import SECRET, LazyHistory
from ._observation import (
    STATE,
    as_rows,
    checked_rows,
    features_space,
    material_of,
    require_material,
)
from ._options import (
    MEMORY_TASKS,
    OPEN,
    PRESETS,
    blank_game,
    changed,
    has_one_round,
    options_from,
    profiles_by_seat,
    rates_by_seat,
    read_profile,
)
from ._players import MAX_LABEL, Exchange, Look, Person, Reaction
from ._records import (
    append_record,
    game_key,
    parse_record,
    read_lines,
    record_line,
    require_appendable,
    require_room,
)
from ._settlement import settlement_in

__all__ = [
    "MAX_GAMES",
    "MAX_LABEL",
    "MEMORY_TASKS",
    "OPEN",
    "PRESETS",
    "SECRET",
    "STATE",
    "Exchange",
    "LazyHistory",
    "Look",
    "Person",
    "Reaction",
    "append_record",
    "as_rows",
    "batch_of",
    "blank_game",
    "changed",
    "checked_rows",
    "decision_due",
    "display_records_with",
    "features_space",
    "final_states",
    "game_in",
    "game_key",
    "games_in",
    "has_one_round",
    "history_in",
    "history_of",
    "latest_settlement",
    "material_of",
    "options_from",
    "parse_record",
    "profiles_by_seat",
    "rates_by_seat",
    "read_lines",
    "read_profile",
    "record_line",
    "records_of",
    "require_appendable",
    "require_material",
    "require_room",
    "scene_in",
    "settlement_in",
    "spread",
]
