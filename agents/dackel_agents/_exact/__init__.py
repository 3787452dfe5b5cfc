"""Exact answers for small games: true exploitability, and an equilibrium."""

from .evaluation import Exploitability, exploitability
from .limits import require_exact
from .nash import Nash

__all__ = ["Exploitability", "Nash", "exploitability", "require_exact"]
