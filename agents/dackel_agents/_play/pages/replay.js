const slider = find("#slider");
const picker = find("#view");
const last = game.frames.length - 1;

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

// A person's recall and beliefs are not known, but for what they report.
function showMind(frame, seat, name, isOwnView) {
  const isUnseen = isOwnView && !frame.isOpen;
  fill("#mind", `Beliefs of ${name}`, "tbody", game.animals.map((word, animal) =>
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
  find("#mind p").textContent = frame.isOpen
    ? "The lid is off, so everybody knows for which animals a die is left."
    : `${isUnseen ? "*The seat cannot see this column. " : ""}${game.seats[seat].mindNote}`;
}

function showPolicy(moves, seat, name, toMove) {
  fill("#policy", `Policy of ${name}`, "tbody", (moves ?? []).map(([move, chance, isNext]) =>
    make("tr", isNext ? "chosen" : "", make("th", "", move), ...bar(chance)),
  ));
  const { hasPolicy, policyNote } = game.seats[seat];
  find("#policy p").textContent = !hasPolicy
    ? `There is none to show. ${policyNote}`
    : toMove ? policyNote || "Its next move is in bold." : "It is not to move.";
}

function showSaid(frame, name, toMove) {
  const exchanges = game.exchanges.filter(({ move }) => toMove && move === frame.nextMove);
  const parts = exchanges.flatMap(({ prompt, reply, refusal }) => [
    make("details", "quiet", make("summary", "", "The prompt"), make("pre", "", prompt)),
    reply ? make("pre", "reply", reply) : make("p", "quiet", "There was no reply."),
    refusal ? make("p", "fails", `Not played: ${refusal}`) : "",
  ]);
  const heading = exchanges.length ? `What ${name} says` : "What a model says";
  fill("#said", heading, "div", exchanges.length ? parts : [make("p", "quiet", "Nothing at this step.")]);
}

function verdictInWords({ played, best, value, cost, error }, name) {
  const move = `${name} plays “${played}” next, which wins ${points(value)}% by what the seat could know.`;
  if (played === best) return `${move} No move was better.`;
  return `${move} The cost is ${points(cost)} ± ${points(2 * error)} points against “${best}”.`;
}

function showReview(step, scene, seat) {
  const { verdicts, mistakes } = game.review;
  const { name } = scene.seats[seat];
  const [chart, legend] = chanceChart(game.review, scene.seats.map((each) => each.name), step);
  chart.onclick = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    show(Math.round((last * (event.clientX - left)) / width));
    remember();
  };
  find("#chances").replaceChildren(chart, legend);
  find("#verdict").textContent = verdicts[step]?.seat === seat ? verdictInWords(verdicts[step], name) : "";
  fill("#mistakes", `Costliest moves of ${name}`, "ol", mistakes[seat].map((at) => {
    const link = make("a", "", mistakeInWords(verdicts[at]));
    link.href = `#step=${at}&view=${picker.value}`;
    return make("li", "", link);
  }));
  find("#mistakes p").textContent = [
    mistakes[seat].length ? "" : "No cost stands out from the noise.",
    game.seats[seat].isPerson ? "A person is judged by the dice that they were shown, so forgetting one has a cost." : "",
  ].join(" ");
}

// The whole table's view follows the seat to move, or else the one that moved last.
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
  showMind(frame, seat, name, observer >= 0);
  showSaid(frame, name, toMove);
  if (game.review) showReview(step, scene, seat);
  showPolicy(toMove ? frame.policy : null, seat, name, toMove);
}

// The address holds the step and the view, for a reload, a link, and Back and Forward.
// Browsers limit how often it may change, so it waits for a held key or the slider.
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
const stride = (event) =>
  !event.altKey && !event.ctrlKey && !event.metaKey &&
  { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];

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
find("#review").hidden = find("#mistakes").hidden = !game.review;
restore();
