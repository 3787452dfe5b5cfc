"""Self-contained HTML pages: a game to step through, and a tournament's report."""

from pathlib import Path
from typing import Any

import jinja2

from dackel_env._files import write_file


def write_page(path: Path, template: str, **content: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    write_file(path, templates.get_template(template).render(content).encode(errors="replace"))
