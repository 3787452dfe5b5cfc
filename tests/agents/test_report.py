"""A tournament's report with long names, in headless Chromium."""

import shutil

import pytest

from dackel_agents import tournament

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FOLDER = "/scratch/experiments/2026_entropy_sweep/ppo.entropy=0.01/network.width=128"
# The words and figures in tables that are split over two lines, or end outside their section.
BROKEN = """() => [...document.querySelectorAll("td, tbody th")].flatMap(cell =>
  [...cell.childNodes].filter(node => node.data).flatMap(node =>
    [...node.data.matchAll(/[\\w.%]+/g)].filter(word => {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = range.getClientRects(), room = cell.closest("section").getBoundingClientRect();
      return boxes.length > 1 || boxes[0].right > room.right;
    }).map(word => word[0])))"""


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH to show the pages in")
def test_long_names_break_no_word_and_push_no_figure_out_of_sight(tmp_path):
    from playwright.sync_api import sync_playwright

    specs = ("random", "racer", "trusting", "bayes", "racer,memory=hazy")
    agents = {f"{FOLDER}/seed-{seed}": spec for seed, spec in enumerate(specs)}
    rates = {"hand": 90, "focus": 50, "glance": 20, "slip": 5}
    tournament(
        agents, games=8, num_players=2, memory=rates, goal=14, on_illegal="random", out=tmp_path
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.goto((tmp_path / "report.html").as_uri())
        for width in (390, 800, 1001, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(BROKEN) == [], width
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert "hand 90%, focus 50%, glance 20%, slip 5%" in page.inner_text("#settings")
        assert "{" not in page.inner_text("#settings")
