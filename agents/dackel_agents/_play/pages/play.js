// Talks to the server, which holds the rules and the clock, and shows the screen that it names.

const SCREENS = { lobby, consent, declined, completed, welcome, looking, paused, probing, moving, settling, over };
// A press this soon after a new screen appears was meant for the one before, so it is dropped.
// Between two turns of laying the time is shorter, so that a quick player is not held up.
const DOUBLE_PRESS_MS = 500;
const DOUBLE_PRESS_BETWEEN_TURNS_MS = 300;
const TIMEOUT_MS = 30000;

// The server's view that is on the screen.
let shown = null;
// The time of `performance.now()` until which presses are dropped.
let dropsPressesUntil = 0;
// Whether the tab was hidden or a request failed since the current stage appeared.
let wasInterrupted = false;
// Settles when all requests so far are done.
let requests = Promise.resolve();

// An error that the server has explained, unlike a lost connection.
class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.isGone = status === 404 || status === 410;
    this.mayPass = status === 503;
  }
}

async function ask(path, method = "GET", body = undefined) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MS);
  // By this header the server knows its own page in browsers that do not say where they come from.
  const headers = { "X-Requested-With": "dackel" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: timeout.signal });
  const content = await response.json();
  if (content.error) throw new Refusal(content.error, response.status);
  return response.status === 409 ? { ...content, wasStale: true } : content;
}

// Runs `work` after all earlier requests, with the stage busy. A failure is shown with a way on.
function request(work) {
  stage.setAttribute("aria-busy", "true");
  const mine = (requests = requests.then(async () => {
    notify();
    await work().catch((error) => recover(error, work));
    await pause(dropsPressesUntil - performance.now());
    if (requests === mine) stage.removeAttribute("aria-busy");
  }));
}

function recover(error, work) {
  wasInterrupted = true;
  stage.querySelector(".played")?.classList.remove("played");
  const again = button("Try again", "", () => request(work));
  if (error.isGone) enter(error.message);
  else if (error.mayPass) notify(error.message, again);
  else if (error instanceof Refusal) notify(error.message);
  else notify("The server does not answer.", again);
}

// Answers the stage of `view`. Sending it twice is safe, since the server takes each step once.
async function send(view, body, isRepeated = false) {
  const next = await ask(`games/${view.token}`, "POST", { step: view.step, interrupted: wasInterrupted, ...body });
  show(next);
  if (next.wasStale && !isRepeated) notify("The game had already moved on, so that was not played. This is where it stands now.");
}

function answer(body) {
  const view = shown;
  let attempts = 0;
  request(() => send(view, body, attempts++ > 0));
}

// Asks the server what this visitor should see. `reason` explains why the last game was lost.
function enter(reason) {
  request(async () => {
    const lost = shown;
    show(await ask("enter", "POST", visitor()));
    if (reason) notify(shown.token && shown.started === lost?.started ? "The game was interrupted, and goes on from here." : reason);
  });
}

function start(opponents = []) {
  rememberVisitor();
  request(async () => show(await ask("games", "POST", { ...visitor(), opponents })));
}

function leave() {
  const { token } = shown;
  request(async () => {
    await ask(`games/${token}`, "DELETE");
    enter();
  });
}

function show(view) {
  exposure.stop();
  const before = shown?.token === view.token ? shown : null;
  const isBetweenTurns = before?.legal && view.legal && !view.isOpen;
  if (!before || before.step !== view.step) [exposure.seconds, wasInterrupted] = [0, document.hidden];
  if (shown) dropsPressesUntil = performance.now() + (isBetweenTurns ? DOUBLE_PRESS_BETWEEN_TURNS_MS : DOUBLE_PRESS_MS);
  shown = view;
  document.body.dataset.stage = view.stage;
  stage.dataset.step = view.step ?? "";
  say("");
  showAroundStage(view);
  SCREENS[view.stage](view, before);
  (stage.querySelector("[autofocus]") ?? stage.querySelector("h2")).focus({ preventScroll: true });
  scrollTo(0, 0);
  if (view.round && view.stage !== "over") stage.lastChild.scrollIntoView({ block: "nearest" });
}

// Updates the header, the seats and the folded rules, which only a game has.
function showAroundStage(view) {
  const isGame = "token" in view;
  const round = view.round && view.stage !== "over" ? `Round ${view.round}` : "";
  find("#seats").hidden = find("#rules").hidden = !isGame;
  find("#leave").hidden = !isGame || view.isDecided || !view.context.choices;
  find("#goal").textContent = [view.context?.title, view.goal].filter(Boolean).join(" · ");
  find("#round").textContent = round;
  if (!isGame) return;
  find("#rules div").replaceChildren(rulesOf(view));
  showSeats(view);
  if (!notes.catchesBack) catchBack();
}

// Adds a history entry, so that the first press of Back stays on this page and gets a warning.
function catchBack() {
  keepNotes({ catchesBack: true });
  history.pushState(notes, "");
}

window.onpopstate = () => {
  keepNotes({ catchesBack: false });
  if (!shown?.token) return history.back();
  const stay = button("Stay", "", () => (notify(), catchBack()));
  notify("Back cannot undo a move. Press it again to leave. The same link brings you back.", stay);
};

find("#leave").onclick = () => confirm("Leave this game for good?") && leave();

// A hidden look is covered at once. Only the server knows whether any of it is left afterwards.
document.onvisibilitychange = () => {
  wasInterrupted = true;
  if (document.hidden) coverLook("");
  else if (shown?.stage === "looking") enter();
};

// The browser may keep a page that is left, and would show its dice again on the way back.
window.onpagehide = () => {
  shown = null;
  stage.replaceChildren();
};
window.onpageshow = () => enter();
