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

function card({ seat, animal, face_down, has_die }) {
  const onTop = has_die ? die(animal) : has_die === false ? make("span", "bare", "bare") : "";
  return picture(`card seat-${seat}${face_down || animal === null ? " down" : ""}`, animal, onTop);
}

function bar(share) {
  const fill = make("div", "fill");
  fill.style.width = `${100 * share}%`;
  return [make("td", "", make("div", "track", fill)), make("td", "", `${Math.round(100 * share)}%`)];
}

function seatRow(scene, seat, at) {
  const notes = [at === scene.start_seat ? "starts" : "", seat.status].filter(Boolean).join(", ");
  return make(
    "section",
    `seat seat-${at}${at === scene.turn ? " to-move" : ""}`,
    make("div", "count", seat.cards_left),
    make("div", "", make("b", "", seat.name), make("span", seat.status === "fails" ? "fails" : "quiet", notes)),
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
  find("aside").className = `seat-${seat}`;
  fill("#mind", `The dice, and what ${name} makes of them`, "tbody", game.animals.map((word, animal) =>
    make(
      "tr",
      "",
      make("th", "", die(animal), word),
      make("td", "", frame.dice[animal]),
      make("td", "", frame.recall[seat][animal]),
      ...bar(frame.beliefs[seat][animal]),
    ),
  ));
  const policy = seat === frame.mover ? frame.policy : null;
  find("#policy").hidden = !policy;
  fill("#policy", "Its policy, with the next move in bold", "tbody", (policy ?? []).map(([move, chance, chosen]) =>
    make("tr", chosen ? "chosen" : "", make("th", "", move), ...bar(chance)),
  ));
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
  fill("#box", scene.box[0], ".row", scene.box[1].map(die));
  fill("#snake", scene.snake_title, ".row", scene.snake.map(card));
  find("#seats").replaceChildren(...scene.seats.map((seat, at) => seatRow(scene, seat, at)));
  // The whole table's view follows the seat to move.
  const seat = observer >= 0 ? observer : frame.mover ?? game.frames[step - 1].mover ?? scene.start_seat;
  showMind(frame, seat, scene.seats[seat].name);
}

const move = (by) => show(slider.valueAsNumber + by);
find("#back").onclick = () => move(-1);
find("#forward").onclick = () => move(1);
slider.oninput = picker.onchange = () => move(0);
document.onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];
  if (by && !event.altKey && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    move(by);
  }
};
slider.max = last;
picker.value = game.firstView;
show(0);
