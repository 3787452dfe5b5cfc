const find = (selector) => document.querySelector(selector);
const slider = find("#slider");
const picker = find("#view");
const last = game.frames.length - 1;

// Text only ever enters the page as text nodes.
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children);
  return element;
}

function picture(kind, animal, ...children) {
  const element = make("div", `${kind} ${animal === null ? "unknown" : `animal-${animal}`}`, ...children);
  element.title = animal === null ? "not known" : game.animals[animal];
  element.role = "img";
  return element;
}

const die = (animal) => picture("die", animal, animal === null ? "?" : "");

function card({ seat, animal, face_down, has_die, has_joker }) {
  const tag = has_joker ? "joker" : "bare";
  const onTop = has_die ? die(animal) : has_die === false ? make("span", tag, tag) : "";
  return picture(`card seat-${seat}${face_down || animal === null ? " down" : ""}`, animal, onTop);
}

// Rounding never makes a chance look certain.
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

function bar(share) {
  const fill = make("div", "fill");
  fill.style.width = `${100 * share}%`;
  return [make("td", "", make("div", "track", fill)), make("td", "", percent(share))];
}

function seatRow(scene, seat, at) {
  const toMove = at === scene.turn;
  const notes = [toMove && "to move", at === scene.start_seat && "starts", seat.status].filter(Boolean);
  const name = make("b", "", seat.name);
  name.title = game.seats[at].name;
  return make(
    "section",
    `seat seat-${at}${toMove ? " to-move" : ""}`,
    make("div", "count", seat.cards_left),
    make("div", "", name, make("span", seat.status === "fails" ? "fails" : "quiet", notes.join(", "))),
    make(
      "div",
      "row",
      ...seat.hand.map((animal) => card({ seat: at, animal })),
      ...seat.specials.map((kind) => make("span", "special", game.specials[kind] ?? "special")),
    ),
  );
}

function fill(id, heading, place, children) {
  find(`${id} h2`).textContent = heading;
  find(`${id} ${place}`).replaceChildren(...children);
}

function showMind(frame, seat, name) {
  fill("#mind", `Beliefs of ${name}`, "tbody", game.animals.map((word, animal) =>
    make(
      "tr",
      "",
      make("th", "", die(animal), word),
      make("td", "", frame.dice[animal]),
      make("td", "", frame.recall[seat][animal]),
      ...bar(frame.beliefs[seat][animal]),
    ),
  ));
  find("#column").textContent = game.seats[seat].column;
  find("#mind p").textContent = frame.isOpen
    ? "The lid is off, so everybody knows for which animals a die is left."
    : game.seats[seat].mindNote;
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
  find("#news").textContent = scene.news;
  fill("#box", scene.box_title, ".row", scene.box.map(die));
  fill("#snake", scene.snake_title, ".row", scene.snake.map(card));
  find("#seats").replaceChildren(...scene.seats.map((seat, at) => seatRow(scene, seat, at)));
  const seat = observer >= 0 ? observer : seatInFocus(step);
  const { name } = scene.seats[seat];
  const toMove = seat === scene.turn;
  find("aside").className = `seat-${seat}`;
  showMind(frame, seat, name);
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
restore();
