"""An extension for mkdocstrings, which finds what the API reference would otherwise miss."""

import ast
import pkgutil
import re

import griffe


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Code is typeset only under the plural heading."""
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)

    def on_attribute_instance(self, *, node, attr, **_):
        """A setting's description is its docstring."""
        is_call = isinstance(node, ast.AnnAssign) and isinstance(node.value, ast.Call)
        for keyword in node.value.keywords if is_call else ():
            if keyword.arg == "description" and isinstance(keyword.value, ast.Constant):
                attr.docstring = griffe.Docstring(keyword.value.value, parent=attr)
                attr.value = None

    def on_class_instance(self, *, cls, **_):
        """An enumeration lists its members."""
        if "IntEnum" in map(str, cls.bases) and cls.docstring:
            members = (f"`{each.name}` = {each.value}" for each in pkgutil.resolve_name(cls.path))
            cls.docstring.value += f"\n\n{', '.join(members)}."
