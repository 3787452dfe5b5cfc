"""The browser game, played in headless Chromium by simulated people."""

import re
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from dackel_agents._play.web import app
from dackel_env import Action, read_records
from playing import AGENTS, DACKEL
from serving import STUDY, Listening, Server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH to show the pages in"),
    pytest.mark.slow,
]
ANSWERS = re.compile(r"/games/[\w-]+$")
BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, { get() { throw new Error("blocked"); } })"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )


class Tab:
    """A page of the game. Each action waits until the page takes presses again."""

    def __init__(self, context, url):
        self.page = context.new_page()
        self.page.goto(url)

    @property
    def stage(self):
        self.page.wait_for_selector("#stage:not([aria-busy]) h2")
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return self.page.get_attribute("body", "data-stage")

    @property
    def text(self):
        return self.stage and self.page.inner_text("body")

    def button(self, name):
        assert self.stage
        return self.page.get_by_role("button", name=name).first

    def tap(self, name):
        self.button(name).click()
        return self.stage

    def press(self, key):
        assert self.stage
        self.page.keyboard.press(key)
        return self.stage

    def reload(self):
        self.page.reload()
        return self.stage

    def labels(self, selector):
        assert self.stage
        return self.page.eval_on_selector_all(selector, "all => all.map((each) => each.ariaLabel)")

    def set_hidden(self, is_hidden):
        """Tell the page that its tab is hidden or visible. A headless tab never really hides."""
        self.page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )

    def cut_next_answer(self, after_it_arrived):
        def cut(route):
            if after_it_arrived:
                route.fetch()
            route.abort()

        self.page.route(ANSWERS, cut, times=1)

    def is_on_screen(self, locator):
        box, screen = locator.bounding_box(), self.page.viewport_size
        sides = (("x", "width"), ("y", "height"))
        return all(0 <= box[at] <= screen[size] - box[size] for at, size in sides)

    def play_until(self, stage):
        """Pass at once, remember nothing, and otherwise press the main button."""
        while self.stage != stage:
            if self.stage == "looking" and not self.page.locator("#stage button").count():
                self.page.wait_for_selector("body:not([data-stage=looking])")
            else:
                self.press({"moving": "p", "probing": "d"}.get(self.stage, "Enter"))


@pytest.fixture
def new_browser(browser):
    """Makes browser profiles that share nothing, and checks their errors and requests."""
    trouble = []

    def make(width=360, height=560):
        screen = {"viewport": {"width": width, "height": height}, "reduced_motion": "reduce"}
        context = stack.enter_context(browser.new_context(**screen))
        context.on("weberror", lambda error: trouble.append(error.error))
        context.on("request", lambda each: "//127.0.0.1:" in each.url or trouble.append(each.url))
        return context

    with ExitStack() as stack:
        yield make
    assert not trouble


@pytest.fixture
def web(tmp_path, monkeypatch):
    """Serves a game whose looks last until `server.now` is moved. Gives it and its address."""
    monkeypatch.setattr(app, "_LONGEST_WAIT", 0.2)

    def serve(*opponents, **how):
        server = Server.free(tmp_path / "g", *opponents, seed=1, tick=600, **how)
        stack.callback((listening := Listening(server)).close)
        return server, listening.home

    with ExitStack() as stack:
        yield serve


def test_a_whole_game_by_keyboard_with_every_special_card_and_no_cookies(web, new_browser):
    server, home = web(f"{AGENTS}:Passer", num_players=2, goal=15, specials=(1, 1, 1))
    (context := new_browser()).add_init_script(BLOCK_STORAGE)
    tab = Tab(context, home)

    def look():
        animals = tab.labels(".spread > *")
        assert tab.page.text_content("#say") == ", ".join(animals)
        tab.press("Enter")
        return animals

    tab.press("Tab")
    assert (tab.press("Enter"), tab.reload()) == ("welcome", "welcome")
    for rule in ("down to 15 cards or fewer", "A pass is final", "Cards down!", "before both"):
        assert rule in tab.text
    assert tab.press("Enter") == "looking"
    # The first three rounds fail on purpose, and so draw the three special cards.
    for has_specials in (False, False, False, True):
        hand, dice = look(), Counter(look())
        assert tab.labels(".hand button") == [f"Lay {animal}" for animal in hand]
        assert tab.page.locator("#stage .die").count() == 0
        safe, bare = [], []
        for key, animal in zip("1234567890", hand, strict=True):
            (safe if dice[animal] > 0 else bare).append(key)
            dice[animal] -= 1
        if has_specials:
            tab.press("e")
            assert tab.button("Pass").is_disabled()
            tab.press("h")
        for key in (*safe, bare[0]):
            stage = tab.press(key)
        stage = stage if len(safe) == 9 else tab.press("p")
        assert tab.page.locator(".snake .die").count() == len(safe)
        if stage == "moving":
            assert ("you have none" in tab.text) != ("Play a joker" in tab.text)
            tab.press("j" if has_specials else "p")
        assert ("You got rid of" if has_specials else "You draw a special card") in tab.text
        stage = tab.press("Enter")
    assert (stage, tab.page.inner_text(".result")) == ("over", "You win!")
    (record,) = read_records(server.path)
    assert {Action.EXTRA, Action.JOKER} < set(record.actions)
    assert any(Action.HIDE_DOG <= action < Action.PASS for action in record.actions)

    tab.page.wait_for_selector(".review .chart", timeout=120_000)
    with context.expect_page() as opened:
        tab.page.locator(".review li a").first.click()
    opened.value.wait_for_selector("#chances .chart")
    assert tab.tap("Play again") == "welcome"
    assert "down to 15 cards or fewer" not in tab.text
    opened.value.reload()
    opened.value.get_by_role("link", name="Back to the game").click()
    opened.value.wait_for_selector("#stage h2")


def test_a_game_by_tap_with_probes_reloads_a_failed_request_and_a_stale_tab(web, new_browser):
    server, home = web(probe=True, goal=17)
    tab = Tab(context := new_browser(), f"{home}?participant=p%207")
    tab.page.get_by_label("2", exact=True).check()
    tab.page.get_by_label("Opponent 1").select_option("1")
    assert (tab.tap("Take a seat"), tab.tap("Show my hand")) == ("welcome", "looking")
    hand = tab.labels(".spread > *")
    assert tab.tap("Karten hinlegen!") == "probing"
    tab.tap(f"Add a {hand[0]}")
    tab.cut_next_answer(after_it_arrived=False)
    assert (tab.tap("That is all"), tab.reload()) == ("probing", "probing")
    assert tab.labels(".tray > *") == hand[:1]
    tab.tap("That is all")

    dice = tab.labels(".spread > *")
    server.now += 1000
    assert (tab.reload(), tab.labels(".spread > *")) == ("looking", dice)
    server.now = 2400
    tab.page.wait_for_selector("body[data-stage=probing]")
    assert tab.stage == "probing"
    # This is the key for 2 on a French keyboard.
    tab.page.dispatch_event("body", "keydown", {"key": "é", "code": "Digit2"})
    assert tab.tap("That is all") == "moving"

    tab.cut_next_answer(after_it_arrived=False)
    tab.tap("Lay")
    assert tab.is_on_screen(tab.page.get_by_text("The server does not answer"))
    assert tab.page.locator(".played, .gap").count() == 0
    tab.page.go_back()
    assert tab.tap("Stay") == "moving"

    assert Tab(context, f"{home}?participant=another").stage == "lobby"
    stale = Tab(context, f"{home}?participant=p%207")
    assert stale.stage == "moving"
    tab.button("Lay").dblclick()
    assert (tab.stage, stale.tap("Pass")) == ("moving", "moving")
    assert "that was not played" in stale.text
    assert tab.page.locator(".gap").count() == stale.page.locator(".gap").count() == 1
    assert (stale.tap("Pass"), stale.tap("See who won")) == ("settling", "over")

    (record,) = read_records(server.path)
    person = record.people[0]
    assert (record.agents, person.label) == (("human", "trusting"), "p 7")
    assert [reaction.interrupted for reaction in person.reactions] == [True, True]
    assert [(look.ticks, look.interrupted, sum(look.recall)) for look in person.looks] == [
        (1, False, 1),
        (4, True, 1),
    ]
    assert person.looks[1].recall[1] == 1


def test_a_second_press_never_falls_through_to_the_next_screen(web, new_browser):
    _, home = web("racer", num_players=2, probe=True)
    tab = Tab(new_browser(), home)

    def twice(first, second):
        """Press `second` 200 ms after the screen that `first` leads to has appeared."""
        assert tab.stage
        tab.page.evaluate(
            """async ([first, second]) => {
                const stage = document.querySelector("#stage");
                stage.querySelector(first).click();
                await new Promise((go) =>
                    new MutationObserver(go).observe(stage, { childList: true }));
                await new Promise((go) => setTimeout(go, 200));
                stage.querySelector(second).click();
            }""",
            [first, second],
        )
        return tab.stage

    main = ".primary"
    tab.tap("Take a seat")
    assert twice(main, main) == "looking"
    assert (twice(main, ".choices button"), tab.labels(".tray > *")) == ("probing", [])
    assert twice(main, main) == "looking"
    tab.play_until("moving")
    assert twice(".buttons button", main) == "settling"


@pytest.mark.parametrize("screen", [(320, 560), (640, 360)])
def test_a_look_fits_a_small_screen_at_five_seats(web, new_browser, screen):
    _, home = web("racer", num_players=5)
    tab = Tab(new_browser(*screen), home)
    tab.tap("Take a seat")
    for _ in ("hand", "dice"):
        assert tab.press("Enter") == "looking"
        for part in ("#leave", "#stage h2", "#stage .spread", "#stage .primary"):
            assert tab.is_on_screen(tab.page.locator(part))


@contextmanager
def study_server(folder, port):
    """Run the real command until the block ends with `kill -9`, and give its address."""
    command = [*DACKEL, "play", "--study", "study.yaml", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def test_two_participants_finish_a_study_despite_a_hidden_tab_a_cut_request_and_a_crash(
    new_browser, tmp_path
):
    quick, link = STUDY["conditions"]["quick"], "http://127.0.0.1:9/done?code=C0DE"
    conditions = {"slow": quick | {"tick": 200}, "quick": quick | {"opponents": "trusting"}}
    config = STUDY | {"games": 1, "conditions": conditions, "completion": link}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))

    with study_server(tmp_path, 0) as home:
        decliner = Tab(new_browser(), f"{home}?participant=no")
        assert "<b>Thank you.</b>" in decliner.text
        assert decliner.tap("I do not agree") == "declined"
        assert decliner.page.evaluate("localStorage.length") == 0
        assert not (tmp_path / "study.jsonl").exists()

        prolific = Tab(new_browser(), f"{home}?PROLIFIC_PID=5f3a&STUDY_ID=1")
        turker = Tab(new_browser(), f"{home}?workerId=A2X")
        for tab in (prolific, turker):
            assert (tab.tap("I agree"), "Practice game" in tab.text) == ("welcome", True)
            tab.play_until("over")
            assert "replay" not in tab.text
            tab.tap("Next game")

        hand = prolific.tap("Show my hand") and prolific.labels(".spread > .card")
        prolific.set_hidden(True)
        assert prolific.labels(".spread > .card") == []
        prolific.page.wait_for_timeout(2000)
        prolific.set_hidden(False)
        assert prolific.labels(".spread > .card") == hand
        assert [prolific.press("Enter") for _ in range(3)] == ["paused", "looking", "moving"]
        prolific.cut_next_answer(after_it_arrived=True)
        prolific.tap("Lay")
        assert (prolific.tap("Try again"), prolific.page.locator(".gap").count()) == ("moving", 1)
        assert [turker.press("Enter") for _ in range(2)] == ["looking", "looking"]
        assert len(turker.labels(".spread > .die")) == 15

    assert prolific.tap("Pass") == "moving"
    with study_server(tmp_path, home.strip("/").rpartition(":")[2]):
        prolific.tap("Try again")
        assert "goes on from here" in prolific.text
        assert prolific.page.locator(".gap").count() == 1
        turker = Tab(new_browser(), f"{home}?workerId=A2X")
        assert (turker.stage, turker.labels("#stage .die")) == ("moving", [])
        for tab in (prolific, turker):
            assert "Game 1 of 1" in tab.text and "Player 1" in tab.text
            tab.play_until("over")
            assert not re.search("C0DE|racer|trusting", tab.page.content())
            assert (tab.tap("Finish the study"), tab.reload()) == ("completed", "completed")
            assert tab.page.get_by_role("link").get_attribute("href") == link

    records = list(read_records(tmp_path / "study.jsonl"))
    people = [record.people[0] for record in records]
    assert [record.status for record in records] == ["finished"] * 4
    assert [(person.label, person.practice) for person in people] == [
        ("5f3a", True),
        ("A2X", True),
        ("5f3a", False),
        ("A2X", False),
    ]
    assert people[0].condition == people[2].condition != people[1].condition == people[3].condition
    (hidden, after), (before, crashed) = people[2].looks, people[3].looks
    assert [look.interrupted for look in (hidden, after, before, crashed)] == [
        True,
        False,
        False,
        True,
    ]
    assert 0 < hidden.shown < hidden.seconds - 1.9
    assert (after.shown > 0, crashed.shown) == (True, 0)
    assert [reaction.interrupted for reaction in people[2].reactions] == [False, True]
