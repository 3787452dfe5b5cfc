"""One seat against agents, in Gymnasium."""

from .single import SoloEnv
from .vector import SoloVectorEnv

__all__ = ["SoloEnv", "SoloVectorEnv"]
