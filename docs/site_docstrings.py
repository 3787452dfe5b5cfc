"""An extension for mkdocstrings, which finds what the API reference would otherwise miss."""

import ast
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
