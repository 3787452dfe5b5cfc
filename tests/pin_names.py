"""Rewrites the list of public names. A line that disappears from it breaks a promise.

usage: python tests/pin_names.py
"""

from playing import FIXTURES
from test_releases import public_surface

(FIXTURES / "public_names.txt").write_text("".join(f"{line}\n" for line in public_surface()))
