"""Renders self-contained HTML pages with Jinja. A template may include the shared `page.css`."""

from pathlib import Path
from typing import Any

import jinja2


def render_page(template: Path, **content: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template.name).render(content)
