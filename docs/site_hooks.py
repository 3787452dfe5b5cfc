"""Hooks for mkdocs: the README as the first page, and every other page in reading order."""

import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).parent
# A page that is not named here comes after these.
ORDER = [
    *("rules", "playing", "studies", "participants", "recipes", "environment", "frameworks"),
    *("jax", "text", "agents"),
    *("training", "baselines", "sweeps", "tournaments", "search", "exact", "openspiel", "memory"),
    *("performance", "formats", "architecture"),
]


def on_config(config):
    pages = {path.stem for path in DOCS.glob("*.md")}
    manual = [f"{name}.md" for name in dict.fromkeys([*ORDER, *sorted(pages)]) if name in pages]
    reference = [f"reference/dackel_{name}.md" for name in ("env", "agents", "train")]
    config.nav = [{"Overview": "index.md"}, {"Manual": manual}, {"API reference": reference}]


def on_files(files, config):
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    content = re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=content))


def on_page_markdown(markdown, **_):
    """The site holds no other part of the repository, so links to those keep only their text."""
    markdown = markdown.replace("](../README.md", "](index.md")
    return re.sub(r"\[([^\]]*)\]\(\.\./[^)]*\)", r"\1", markdown)
