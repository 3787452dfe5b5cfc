"""Solves small games exactly with CFR in sequence form, and plays the solution as `nash`."""
