const slider = find("#slider");
const picker = find("#view");
const last = game.frames.length - 1;
const REPLY_LINES = 3;
const REPLY_LETTERS = 160;

function bar(share) {
  const fill = make("div", "fill");
  fill.style.width = `${100 * share}%`;
  return [make("td", "", make("div", "track", fill)), make("td", "", percent(share))];
}

function seatRow(scene, seat, at) {
  const toMove = at === scene.turn;
  const notes = [toMove && "to move", at === scene.start_seat && "starts", seat.status, seat.draws && `then draws ${seat.draws}`].filter(Boolean);
  const name = make("b", "", owner(at), seat.name);
  name.title = game.seats[at].name;
  return make(
    "section",
    `seat seat-${at}${toMove ? " to-move" : ""}`,
    make("div", "count", seat.cards_left),
    make("div", "", name, make("span", seat.status === "fails" ? "fails" : "quiet", notes.join(", "))),
    make(
      "div",
      "row",
      ...seat.hand.map((animal) => handCard(at, animal)),
      ...seat.specials.map(special),
    ),
  );
}

function fill(id, heading, place, children) {
  find(`${id} h2`).textContent = heading;
  find(`${id} ${place}`).replaceChildren(...children);
}

// A person has no beliefs to show, and a recall only if they answered a probe.
function showBeliefs(frame, seat, name, isOwnView) {
  const isUnseen = isOwnView && !frame.isOpen;
  fill("#beliefs", `Beliefs of ${name}`, "tbody", game.animals.map((word, animal) =>
    make(
      "tr",
      "",
      make("th", "", die(animal), word),
      make("td", "", frame.dice[animal]),
      make("td", "", frame.recall[seat]?.[animal] ?? "–"),
      ...(frame.beliefs[seat] ? bar(frame.beliefs[seat][animal]) : [make("td", ""), make("td", "", "–")]),
    ),
  ));
  find("#truth").textContent = isUnseen ? "True*" : "True";
  find("#column").textContent = game.seats[seat].column;
  find("#beliefs p").textContent = frame.isOpen
    ? "The lid is off, so everybody knows for which animals a die is left."
    : `${isUnseen ? "*The seat cannot see this column. " : ""}${game.seats[seat].beliefNote}`;
}

function showPolicy(moves, seat, name, toMove) {
  fill("#policy", `Policy of ${name}`, "tbody", (moves ?? []).map(([move, probability, isNext]) =>
    make("tr", isNext ? "chosen" : "", make("th", "", move), ...bar(probability)),
  ));
  const { hasPolicy, policyNote } = game.seats[seat];
  find("#policy p").textContent = !hasPolicy
    ? `There is none to show. ${policyNote}`
    : toMove ? policyNote || "Its next move is in bold." : "It is not to move.";
}

function folded(summary, text) {
  const body = make("pre", "", text);
  body.tabIndex = 0;
  return make("details", "quiet", make("summary", "", summary), body);
}

// A model gives its move at the end of its reply, so that is the part to show of a long one.
function replyParts(reply) {
  if (!reply) return [make("p", "quiet", "There was no reply.")];
  const lines = reply.trim().split("\n").slice(-REPLY_LINES).join("\n");
  const ending = [...lines].slice(-REPLY_LETTERS).join("");
  if (ending === reply.trim()) return [make("pre", "reply", reply)];
  return [make("pre", "reply", `…${ending}`), folded("The whole reply", reply)];
}

function showSaid(frame, name, toMove) {
  const exchanges = game.exchanges.filter(({ move }) => toMove && move === frame.nextMove);
  if (!exchanges.length) {
    fill("#said", "What a model says", "div", [make("p", "quiet", "Nothing at this step.")]);
    return;
  }
  const parts = exchanges.map(({ prompt, reply, refusal }) =>
    make("div", "", refusal ? make("p", "fails", `Not played: ${refusal}`) : "", ...replyParts(reply), folded("The prompt", prompt)),
  );
  if (frame.isNextRandom) parts.unshift(make("p", "", "No reply gave a legal move, so a random one is played."));
  fill("#said", `What ${name} says`, "div", parts);
}

// Show the looks of this round that are over, each with the answer to its probe.
function showLooks(step, observer) {
  const { round } = game.frames[step];
  const looks = game.looks.filter((look) => look.round === round && look.step <= step && [-1, look.seat].includes(observer));
  const parts = looks.flatMap(({ words, reported }) => [make("p", "", words), make("div", "row", ...reported.map(die))]);
  fill("#looks", "Looks and probes in this round", "div", parts.length ? parts : [make("p", "quiet", "None to show yet.")]);
}

// Point a link at a step, and have it bring the verdict on that step's move onto the screen.
function linkToMove(link, step) {
  link.href = `#step=${step}&view=${picker.value}`;
  link.onclick = (event) => {
    event.preventDefault();
    show(step);
    remember();
    find("#verdict").scrollIntoView({ block: "nearest" });
  };
  return link;
}

function showMistakes(scene, observer) {
  const { verdicts, mistakes } = game.review;
  const nameAt = (step) => scene.seats[verdicts[step].seat].name;
  const steps = observer >= 0 ? mistakes[observer] : mistakes.flat().sort((a, b) => verdicts[b].cost - verdicts[a].cost);
  const heading = observer >= 0 ? `Costliest moves of ${scene.seats[observer].name}` : "Costliest moves of the game";
  fill("#mistakes", heading, "ol", steps.map((step) => {
    const link = make("a", "", observer >= 0 ? "" : `${nameAt(step)}. `, verdicts[step].entry);
    return make("li", "", linkToMove(link, step));
  }));
  const seats = observer >= 0 ? [game.seats[observer]] : game.seats;
  find("#mistakes p").textContent = [
    steps.length ? "" : "No move has a clear loss.",
    seats.some((seat) => seat.isPerson) ? "A person is judged by the dice that they were shown, so forgetting one has a cost." : "",
  ].join(" ");
  const costliest = find("#costliest");
  costliest.hidden = !steps.length;
  if (steps.length) {
    linkToMove(costliest, steps[0]).textContent = `Go to the costliest move: ${nameAt(steps[0])} in round ${verdicts[steps[0]].round}`;
  }
}

function showReview(step, scene, seat, observer) {
  const [chart, legend] = chanceChart(game.review, scene.seats.map((each) => each.name), step);
  chart.onclick = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    show(Math.round((last * (event.clientX - left)) / width));
    remember();
  };
  find("#chances").replaceChildren(chart, legend);
  const verdict = game.review.verdicts[step];
  const { name } = scene.seats[seat];
  let words = verdict?.seat === seat ? `${name} plays "${verdict.played}" next. ${verdict.words}` : "";
  if (game.frames[step].isNextRandom && seat === scene.turn) words = `A random move is played for ${name} next, so it is not judged.`;
  find("#verdict").textContent = words;
  showMistakes(scene, observer);
}

// In the view of the whole table, the side panels show the seat to move, or the last that moved.
function seatInFocus(step) {
  const earlier = game.frames.slice(0, step + 1).map((frame) => frame.views[0].turn);
  return earlier.findLast((seat) => seat !== null);
}

function show(step) {
  step = Math.max(0, Math.min(last, step));
  const observer = Number(picker.value);
  const frame = game.frames[step];
  const scene = frame.views[observer + 1];
  slider.value = step;
  find("#step").textContent = `${step} / ${last}`;
  find("#back").disabled = step === 0;
  find("#forward").disabled = step === last;
  find("#title").textContent = `Round ${frame.round}: ${scene.title}`;
  find("#news").textContent = scene.news && `Last move: ${scene.news}`;
  fill("#box", scene.box_title, ".row", scene.box.map(die));
  fill("#snake", scene.snake_title, ".row", scene.snake.map((card) => snakeCard(card, scene.seats)));
  find("#seats").replaceChildren(...scene.seats.map((seat, at) => seatRow(scene, seat, at)));
  const seat = observer >= 0 ? observer : seatInFocus(step);
  const { name } = scene.seats[seat];
  const toMove = seat === scene.turn;
  find("aside").className = `seat-${seat}`;
  showBeliefs(frame, seat, name, observer >= 0);
  showSaid(frame, name, toMove);
  showLooks(step, observer);
  if (game.review) showReview(step, scene, seat, observer);
  showPolicy(toMove ? frame.policy : null, seat, name, toMove);
}

// Write the step and the view into the address, so that a reload or a link returns to them.
// Browsers limit how often the address may change, so this is not called while a key is held.
function remember() {
  if (location.protocol !== "about:") {
    history.replaceState(null, "", `#step=${slider.value}&view=${picker.value}`);
  }
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  picker.value = place.get("view");
  if (picker.selectedIndex < 0) picker.value = game.firstView;
  show(parseInt(place.get("step")) || 0);
}

const move = (by) => show(slider.valueAsNumber + by);

// Return how many steps a key moves. Within a model's reply, Home and End scroll the text instead.
function stride(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return 0;
  const jump = event.target.closest("#said") ? 0 : last;
  return { ArrowLeft: -1, ArrowRight: 1, Home: -jump, End: jump }[event.key];
}

for (const [control, event, by] of [
  [find("#back"), "click", -1],
  [find("#forward"), "click", 1],
  [picker, "change", 0],
  [slider, "change", 0],
]) {
  control.addEventListener(event, () => {
    move(by);
    remember();
  });
}
slider.oninput = () => move(0);
document.onkeydown = (event) => {
  if (stride(event)) {
    event.preventDefault();
    move(stride(event));
    if (!event.repeat) remember();
  }
};
document.onkeyup = remember;
window.onhashchange = window.onpageshow = restore;
slider.max = last;
find("#said").hidden = !game.exchanges.length;
find("#looks").hidden = !game.looks.length;
find("#review").hidden = find("#mistakes").hidden = !game.review;
restore();
