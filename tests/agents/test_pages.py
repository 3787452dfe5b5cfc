"""The pages, in headless Chromium."""

import shutil

import pytest
from IPython.core.formatters import DisplayFormatter

from dackel_agents import replay, tournament
from dackel_env import GameRecord, beliefs, read_records, view
from playing import AGENTS
from replayed import blunder, of_a_study

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH to show the pages in")


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    hostile = shutil.copy(AGENTS, folder / "<img src=x onerror=alert(1)>.py")
    agents = [f"{hostile}:Passer", "champion", "racer"]
    return folder / "out", tournament(agents, games=6, goal=10, records=True, out=folder / "out")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(offline=True, viewport={"width": 320, "height": 700}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request", lambda request: request.is_navigation_request() or trouble.append(request.url)
    )
    yield page
    assert not trouble
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator("img").count() == 0
    page.close()


def test_the_report_shows_the_results_and_links_to_games(held, page):
    folder, result = held
    page.goto((folder / "report.html").as_uri())
    for agent in result.summary["agents"]:
        row = page.locator("#standings tr", has_text=agent["name"]).inner_text()
        assert f"{agent['win_share']:.1%}" in row
        assert f"{agent['ci95'][1]:.1%}" in row
    by_share = sorted(result.summary["agents"], key=lambda agent: -agent["win_share"])
    listed = page.locator("#agents dt").all_inner_texts()
    assert listed == [agent["name"] for agent in by_share]
    assert page.locator("#matrix td").count() == 9
    assert "num_players" in page.inner_text("#settings")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.locator("a").first.click()
    assert page.inner_text("#title") == "Round 1: Hand look, tick 1"


def test_buttons_keys_and_the_slider_step_through_a_game(held, page):
    page.goto((held[0] / "game-1.html").as_uri())
    for act, step in [
        (lambda: page.click("#forward"), 1),
        (lambda: page.keyboard.press("ArrowRight"), 2),
        (lambda: page.fill("#slider", "9"), 9),
        (lambda: page.keyboard.press("ArrowLeft"), 8),
        (lambda: page.click("#back"), 7),
        (lambda: page.keyboard.press("Home"), 0),
    ]:
        act()
        assert page.inner_text("#step").startswith(f"{step} /")
    page.keyboard.press("End")
    assert "wins" in page.inner_text("#seats")
    assert page.is_disabled("#forward")
    page.keyboard.press("ArrowLeft")
    assert (
        page.locator("#snake .card").count()
        == page.locator("#snake .die, #snake .bare").count()
        > 0
    )
    for card in page.locator("#snake .card").all():
        assert f"seat-{card.locator('.owner').inner_text()}" in card.get_attribute("class")
        assert "laid by" in card.get_attribute("aria-label")


def test_a_seats_view_shows_its_recall_beliefs_and_policy_but_no_other_hand(held, page, tmp_path):
    record = next(read_records(held[0] / "records.jsonl"))
    seat = record.agents.index("champion")
    step, env = next(
        (step, env)
        for step, env in enumerate(record.replay())
        if view(env.state())[["phase", "turn"]].tolist() == (2, seat)
    )
    replay(record, tmp_path / "game.html", seat=seat)
    page.goto((tmp_path / "game.html").as_uri())
    page.fill("#slider", str(step))
    observation = env.last()[0]["observation"]
    for animal, row in enumerate(page.locator("#beliefs tbody tr").all()):
        _, true, recalled, belief = row.inner_text().split()
        assert int(true) == (view(env.state())["dice"] == animal).sum()
        assert int(recalled) == view(observation)["dice_recalled"][animal]
        assert int(belief.strip("<>%")) == pytest.approx(100 * beliefs(observation)[animal], abs=1)
    cells = page.locator("#policy td:last-child").all_inner_texts()
    assert sum(int(cell.strip("<>%")) for cell in cells) == pytest.approx(100, abs=4)
    assert page.locator("#policy .chosen").count() == 1
    assert "The seat cannot see this column" in page.inner_text("#beliefs")
    assert (
        page.locator("#seats .card:not(.unknown)").count()
        == 10
        < page.locator("#seats .card").count()
    )
    page.select_option("#view", "-1")
    assert "cannot see" not in page.inner_text("#beliefs")
    assert page.locator("#seats .card.unknown").count() == 0


def test_back_forward_and_a_reload_keep_the_step_and_the_view(held, page):
    page.goto((held[0] / "report.html").as_uri())
    page.locator("a[href^=game]").first.click()
    page.select_option("#view", "1")
    page.fill("#slider", "12")
    page.keyboard.press("ArrowRight")
    shown = page.inner_text("body")
    assert page.inner_text("#step").startswith("13 /")
    assert page.locator("#seats .to-move").count() == 1
    for leave, come_back in [
        (page.go_back, page.go_forward),
        (lambda: page.click("#report"), page.go_back),
    ]:
        leave()
        page.wait_for_url("**/report.html")
        come_back()
        assert (page.inner_text("body"), page.input_value("#view")) == (shown, "1")
    page.reload()
    assert (page.inner_text("body"), page.input_value("#view")) == (shown, "1")


def test_the_policy_is_in_sight_on_a_laptop_and_never_moves_the_page(held, browser):
    page = browser.new_page(viewport={"width": 1366, "height": 650})
    page.goto((held[0] / "game-1.html").as_uri())
    boxes = page.evaluate("""game.frames.map((_, step) => {
        show(step);
        const box = (id) => find(id).getBoundingClientRect();
        const [policy, beliefs] = [box("#policy"), box("#beliefs")];
        return [policy.bottom, beliefs.top, find("#policy").scrollHeight - policy.height];
    })""")
    page.close()
    ((bottom, _, cut_off),) = set(map(tuple, boxes))
    assert (0 < bottom < 650, cut_off) == (True, 0)


def test_a_record_is_a_replay_in_a_notebook(held, page):
    record = next(read_records(held[0] / "records.jsonl"))
    shown, _ = DisplayFormatter().format(record)
    assert len(shown["text/plain"]) < 200
    page.set_content(shown["text/html"])
    frame = page.frame_locator("iframe")
    frame.locator("#forward").click()
    assert frame.locator("#step").inner_text().startswith("1 /")


def test_what_a_model_said_is_plain_text_at_its_move(held, page, tmp_path):
    record = next(read_records(held[0] / "records.jsonl"))
    reply = "</script><img src=x onerror=alert(1)>\n**pass**" + "x" * 300
    said = {"move": 1, "prompt": "<i>Your move?</i>", "reply": reply}
    replay(GameRecord(**dict(record) | {"exchanges": [said]}), tmp_path / "game.html")
    page.goto((tmp_path / "game.html").as_uri())
    assert page.locator("#said .reply").count() == 0
    page.click("#forward")
    assert page.locator("#said pre").all_text_contents() == ["…" + "x" * 160, reply, said["prompt"]]


def is_on_screen(page, selector):
    """Whether all of it lies between the bar of buttons and the bottom of the window."""
    box, bar = page.locator(selector).first.bounding_box(), page.locator("nav").bounding_box()
    top, bottom = box["y"], box["y"] + box["height"]
    return bar["y"] + bar["height"] <= top < bottom <= page.viewport_size["height"]


def test_a_long_reply_shows_its_answer_and_refusal_first_and_end_stays_in_it(page, tmp_path):
    reply = "Let me think.\n" * 200 + "lay unicorn"
    said = [{"move": 0, "prompt": "?", "reply": reply, "refusal": "it names no move"}]
    replay(blunder(exchanges=said), tmp_path / "game.html")
    page.goto((tmp_path / "game.html").as_uri())
    assert page.inner_text("#said").split("\n\n")[1:4] == [
        "No reply gave a legal move, so a random one is played.",
        "Not played: it names no move",
        "…Let me think.\nLet me think.\nlay unicorn\nThe whole reply\nThe prompt",
    ]
    assert is_on_screen(page, "#said .fails") and is_on_screen(page, "#said .reply")
    page.click("text=The whole reply")
    page.click("#said details[open] pre")
    page.keyboard.press("End")
    page.wait_for_function("find('#said details[open] pre').scrollTop > 0")
    assert page.inner_text("#step").startswith("0 /")


def test_a_studys_page_shows_the_label_and_both_probes(page, tmp_path):
    replay(of_a_study(), tmp_path / "game.html")
    page.goto((tmp_path / "game.html").as_uri())
    assert "participant <i>p7 in the condition fast" in page.inner_text("#notes")
    assert "<i>p7 saw the hand for 3.9 s" in page.inner_text("#looks")
    reported = page.eval_on_selector_all("#looks .die", "all => all.map((x) => x.ariaLabel)")
    assert reported == ["dog", "cat"] * 2
    page.select_option("#view", "1")
    assert page.locator("#looks .die").count() == 0


def test_the_games_costliest_move_and_its_verdict_are_one_tap_away(page, tmp_path):
    replay(blunder(), tmp_path / "game.html", judge="champion-2")
    for link in ("#costliest", "#mistakes a"):
        page.goto((tmp_path / "game.html").as_uri() + "#step=99")
        page.reload()
        assert is_on_screen(page, "#costliest")
        page.click(link)
        assert 'mine plays "lay dog" next' in page.inner_text("#verdict")
        assert is_on_screen(page, "#verdict")
