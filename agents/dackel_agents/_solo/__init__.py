"""One seat against agents, in Gymnasium."""

from .vector import SoloEnv, SoloVectorEnv

__all__ = ["SoloEnv", "SoloVectorEnv"]
