"""The pages, in headless Chromium."""

import shutil
import socket
import threading
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import uvicorn
from IPython.core.formatters import DisplayFormatter

from dackel_agents import replay, tournament
from dackel_agents._play.lineup import Opponent
from dackel_agents._play.venue import PlayConfig, Venue
from dackel_agents._play.web import app
from dackel_agents._play.web.visits import Visits
from dackel_env import Action, GameRecord, beliefs, read_records, view
from playing import AGENTS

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
        yield playwright.chromium.launch(executable_path=CHROMIUM)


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
    for animal, row in enumerate(page.locator("#mind tbody tr").all()):
        _, true, recalled, belief = row.inner_text().split()
        assert int(true) == (view(env.state())["dice"] == animal).sum()
        assert int(recalled) == view(observation)["dice_recalled"][animal]
        assert int(belief.strip("<>%")) == pytest.approx(100 * beliefs(observation)[animal], abs=1)
    cells = page.locator("#policy td:last-child").all_inner_texts()
    assert sum(int(cell.strip("<>%")) for cell in cells) == pytest.approx(100, abs=4)
    assert page.locator("#policy .chosen").count() == 1
    assert "The seat cannot see this column" in page.inner_text("#mind")
    assert (
        page.locator("#seats .card:not(.unknown)").count()
        == 10
        < page.locator("#seats .card").count()
    )
    page.select_option("#view", "-1")
    assert "cannot see" not in page.inner_text("#mind")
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
        const [policy, mind] = ["#policy", "#mind"].map((id) => find(id).getBoundingClientRect());
        return [policy.bottom, mind.top, find("#policy").scrollHeight - policy.height];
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
    assert page.locator("#said pre").all_text_contents() == [said["prompt"], reply]


@pytest.fixture
def web(browser, tmp_path, monkeypatch):
    """Serves a game, whose looks last until `now` is moved, and gives a tab at its lobby."""
    monkeypatch.setattr(app, "_LONGEST_WAIT", 0.05)
    trouble = []

    def serve(*opponents, probe=False, query="", **options):
        config, clock = PlayConfig(seed=1, env=options), SimpleNamespace(now=0.0)
        venue = Venue(config, [*map(Opponent.of, opponents)], 600, probe, None, tmp_path / "g")
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        visits = Visits(venue, lambda: clock.now)
        server = uvicorn.Server(uvicorn.Config(app.web_app(visits), log_level="error"))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        screen = {"viewport": {"width": 360, "height": 640}, "reduced_motion": "reduce"}
        tabs = stack.enter_context(browser.new_context(**screen))
        home = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        tabs.on("weberror", lambda error: trouble.append(error.error))
        tabs.on("request", lambda each: each.url.startswith(home) or trouble.append(each.url))
        (tab := tabs.new_page()).goto(home + query)
        return tab, clock

    with ExitStack() as stack:
        yield serve
    assert not trouble


def stage_after(tab, act):
    """Does something that answers the stage, and names the next."""
    step = tab.get_attribute("#stage", "data-step")
    act()
    tab.wait_for_selector(f'#stage[data-step]:not([data-step="{step}"], [aria-busy])')
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    return tab.get_attribute("body", "data-stage")


def press(tab, key):
    return stage_after(tab, lambda: tab.keyboard.press(key))


def labels(tab, selector):
    return tab.eval_on_selector_all(selector, "all => all.map((each) => each.ariaLabel)")


def look(tab, clock):
    """The animals of this look, which is then called or waited out."""
    animals = labels(tab, ".spread > *")
    assert tab.text_content("#say") == ", ".join(animals)
    if tab.locator("#stage .primary").count():
        press(tab, "Enter")
    else:
        stage_after(tab, lambda: setattr(clock, "now", clock.now + 2400))
    return animals


@pytest.mark.slow
def test_a_whole_game_by_keyboard_with_every_special_card(web, tmp_path):
    tab, clock = web(f"{AGENTS}:Passer", num_players=2, goal=15, specials=(1, 1, 1))
    tab.keyboard.press("Tab")
    assert (press(tab, "Enter"), press(tab, "Enter")) == ("welcome", "looking")
    # The first three rounds fail on purpose, and so draw the three special cards.
    for has_specials in (False, False, False, True):
        hand, dice = look(tab, clock), Counter(look(tab, clock))
        assert labels(tab, ".hand button") == [f"Lay {animal}" for animal in hand]
        assert tab.locator("#stage .die").count() == 0
        safe, bare = [], []
        for key, animal in zip("1234567890", hand, strict=True):
            (safe if dice[animal] > 0 else bare).append(key)
            dice[animal] -= 1
        if has_specials:
            press(tab, "e")
            assert tab.get_by_role("button", name="Pass").is_disabled()
            tab.keyboard.press("h")
        for key in (*safe, bare[0]):
            stage = press(tab, key)
        stage = stage if len(safe) == 9 else press(tab, "p")
        assert tab.locator(".snake .die").count() == len(safe)
        if stage == "moving":
            press(tab, "j" if has_specials else "p")
        assert ("You are rid of" if has_specials else "You draw a") in tab.inner_text("#stage")
        stage = press(tab, "Enter")
    assert (stage, tab.inner_text(".result")) == ("over", "You win!")
    (record,) = read_records(tmp_path / "g")
    assert {Action.EXTRA, Action.JOKER} < set(record.actions)
    assert any(Action.HIDE_DOG <= action < Action.PASS for action in record.actions)

    tab.wait_for_selector(".review .chart")
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Watch the replay").click()
    opened.value.wait_for_selector("#chances .chart")
    opened.value.locator("#mistakes a").first.click()
    opened.value.wait_for_selector("#verdict:has-text('The cost is')")
    assert stage_after(tab, tab.get_by_role("button", name="Play again").click) == "welcome"


@pytest.mark.slow
def test_a_game_by_tap_with_probes_a_reload_a_double_click_and_a_stale_tab(web, tmp_path):
    def tap(name, tab=None):
        tab = tab or first
        return stage_after(tab, tab.get_by_role("button", name=name).first.click)

    first, clock = web(probe=True, query="?participant=p%207", goal=17)
    first.get_by_label("2", exact=True).check()
    first.get_by_label("Opponent 1").select_option("1")
    assert (tap("Take a seat"), tap("Show my hand")) == ("welcome", "looking")
    hand = labels(first, ".spread > *")
    call = first.get_by_role("button", name="Karten hinlegen!")
    assert stage_after(first, call.dblclick) == "probing"
    first.get_by_role("button", name=f"Add a {hand[0]}").click()
    tap("That is all")

    dice = labels(first, ".spread > *")
    clock.now += 1000
    first.reload()
    first.wait_for_selector(".spread.dice")
    assert labels(first, ".spread > *") == dice
    assert stage_after(first, lambda: setattr(clock, "now", 2400)) == "probing"
    first.reload()
    first.wait_for_selector("body[data-stage=probing]")
    assert tap("I remember none") == "moving"

    (stale := first.context.new_page()).goto(first.url)
    stale.wait_for_selector(".hand")
    stage_after(first, first.locator(".hand button").first.dblclick)
    assert tap("Pass", stale) == "moving"
    assert first.locator(".hand .gap").count() == stale.locator(".hand .gap").count() == 1
    assert (tap("Pass", stale), tap("See who won", stale)) == ("settling", "over")

    (record,) = read_records(tmp_path / "g")
    person = record.people[0]
    assert (record.agents, person.label, len(person.reactions)) == (("human", "trusting"), "p 7", 2)
    assert [
        (look.ticks, look.seconds, look.interrupted, sum(look.recall)) for look in person.looks
    ] == [
        (1, 0, False, 1),
        (4, 2400, True, 0),
    ]
