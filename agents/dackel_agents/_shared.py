"""What the trainer may use of this folder's modules, beside the public names."""

from ._table import AgentError, Table, win_shares

__all__ = [
    "AgentError",
    "Table",
    "win_shares",
]
