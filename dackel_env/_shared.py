"""The private names of `dackel_env` that `dackel_agents` and `dackel_train` may import."""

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
from ._history import SECRET
from ._observation import (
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
    Effect,
    blank_game,
    changed,
    has_one_round,
    options_from,
    options_with,
    profiles_by_seat,
    rates_by_seat,
    read_profile,
)
from ._players import MAX_LABEL, Look, Person, Reaction
from ._records import (
    append_record,
    game_key,
    parse_record,
    read_lines,
    record_line,
    require_appendable,
    require_room,
)

__all__ = [
    "MAX_GAMES",
    "MAX_LABEL",
    "MEMORY_TASKS",
    "OPEN",
    "PRESETS",
    "SECRET",
    "Effect",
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
    "options_with",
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
    "spread",
]
