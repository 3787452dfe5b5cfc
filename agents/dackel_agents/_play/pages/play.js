// Talks to the server, which holds the rules and the clock. The address holds the game's token.

const stage = find("#stage");
// A tap that was meant for a look which has just run out must not hit what follows it.
const LATE_TAP_MS = 400;
let token = "";
let shown = null;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.isGone = status === 404 || status === 410;
  }
}

async function ask(path, method = "GET", body) {
  const response = await fetch(path, { method, body: body && JSON.stringify(body) });
  const content = await response.json();
  if (content.error) throw new Refusal(content.error, response.status);
  return content;
}

function complain(...words) {
  find("#trouble").hidden = !words.length;
  find("#trouble").replaceChildren(...words);
}

// One request at a time: whatever is pressed meanwhile is dropped.
async function exclusively(work) {
  if (stage.ariaBusy) return;
  stage.ariaBusy = "true";
  complain();
  try {
    await work();
  } catch (error) {
    if (error.isGone) showLobby();
    if (error instanceof Refusal) complain(error.message);
    else complain("The server does not answer. ", button("Try again", "", resume));
  } finally {
    stage.ariaBusy = null;
  }
}

const send = async (body) => show(await ask(`games/${token}`, "POST", { step: shown.step, ...body }));
const answer = (body) => exclusively(() => send(body));

const start = (opponents) =>
  exclusively(async () => {
    const participant = new URLSearchParams(location.search).get("participant");
    const view = await ask("games", "POST", { opponents, participant });
    token = view.token;
    history.replaceState(null, "", `#${token}`);
    shown = null;
    find("#rules").open = false;
    show(view);
  });

const resume = () =>
  exclusively(async () => {
    token = encodeURIComponent(location.hash.slice(1));
    shown = null;
    find("#rules").open = false;
    if (token) show(await ask(`games/${token}`));
    else showLobby();
  });

const leave = () =>
  exclusively(async () => {
    await ask(`games/${token}`, "DELETE");
    showLobby();
  });

// The server says when a look is over. Should it fall silent, the look ends at its longest.
async function endLookInTime(view, cover) {
  const watch = async () => {
    while (shown === view && !(await ask(`games/${token}/wait/${view.step}`)).isOver);
  };
  const longest = pause(1000 * view.left);
  await Promise.race([watch().catch(() => longest), longest]);
  if (shown !== view) return;
  cover();
  while (stage.ariaBusy) await pause(20);
  if (shown !== view) return;
  exclusively(async () => {
    await watch();
    await send({});
    await pause(LATE_TAP_MS);
  });
}

function show(view) {
  const before = shown;
  shown = view;
  find("#lobby").hidden = true;
  find("#table").hidden = false;
  find("#leave").hidden = view.isDecided;
  find("#goal").textContent = view.goal;
  find("#round").textContent = view.round && view.stage !== "over" ? `Round ${view.round}` : "";
  document.body.dataset.stage = view.stage;
  stage.dataset.step = view.step;
  say("");
  showSeats(view);
  STAGES[view.stage](view, before);
  (stage.querySelector("[autofocus]") ?? stage.querySelector("h2")).focus({ preventScroll: true });
  scrollTo(0, 0);
  if (view.stage !== "over") stage.lastChild.scrollIntoView({ block: "nearest" });
}

function showLobby() {
  [token, shown] = ["", null];
  history.replaceState(null, "", location.pathname + location.search);
  stage.replaceChildren();
  say("");
  find("#table").hidden = find("#leave").hidden = true;
  find("#lobby").hidden = false;
  find("#rules").open = true;
  find("#round").textContent = find("#goal").textContent = "";
  document.body.dataset.stage = "lobby";
  find("#lobby h2").focus();
}

function offerOpponents(seats) {
  const chosen = [...document.querySelectorAll("#opponents select")].map((select) => select.value);
  const rows = Array.from({ length: seats - 1 }, (_, at) => {
    if (game.given.length) return make("p", "", owner(at + 1), game.given[at % game.given.length]);
    const select = make("select", "", ...game.offered.map((words, number) => new Option(words, number)));
    select.value = chosen[at] ?? chosen.at(-1) ?? game.firstChoice;
    select.ariaLabel = `Opponent ${at + 1}`;
    return make("p", "", owner(at + 1), select);
  });
  find("#opponents div").replaceChildren(...rows);
}

find("#seat-count").hidden = game.seats.length === 1;
for (const seats of game.seats) {
  const choice = Object.assign(make("input", ""), { type: "radio", name: "seats", checked: seats === game.usualSeats });
  choice.onchange = () => offerOpponents(seats);
  find("#seat-count").append(make("label", "", choice, seats));
}
offerOpponents(game.usualSeats);

find("#lobby").onsubmit = (event) => {
  event.preventDefault();
  start([...document.querySelectorAll("#opponents p")].map((row) => Number(row.querySelector("select")?.value ?? 0)));
};
find("#leave").onclick = () => confirm("Leave this game for good?") && leave();
document.onkeydown = (event) => {
  if (event.repeat && event.key !== "Tab" && !event.key.startsWith("Arrow")) return event.preventDefault();
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.toLowerCase();
  [...stage.querySelectorAll("button")].findLast((each) => each.ariaKeyShortcuts?.toLowerCase() === key)?.click();
};
window.onhashchange = resume;
window.onpageshow = resume;
// The browser may keep a page that is left, and would show its dice again on the way back.
window.onpagehide = () => stage.replaceChildren();
