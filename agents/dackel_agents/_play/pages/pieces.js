// The cards, dice and chart that the game's page and the replay's page share.

const find = (selector) => document.querySelector(selector);

// Makes an element. Strings become text nodes, so that no name or label can inject HTML.
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children);
  return element;
}

const animalName = (animal) => game.animals[animal] ?? "not known";

function picture(kind, animal, label, ...children) {
  const element = make("div", `${kind} ${animal === null ? "unknown" : `animal-${animal}`}`, ...children);
  element.title = element.ariaLabel = label;
  element.role = "img";
  return element;
}

const die = (animal) => picture("die", animal, animalName(animal), animal === null ? "?" : "");
const owner = (seat) => make("span", `owner seat-${seat}`, seat);
const handCard = (seat, animal) =>
  picture(`card seat-${seat}${animal === null ? " down" : ""}`, animal, animalName(animal));

// A card of the snake names its owner, since not everyone can tell the seats' colours apart.
function snakeCard({ seat, animal, face_down, has_die, has_joker }, seats) {
  const tag = has_joker ? "joker" : "bare";
  const onTop = has_die ? die(animal) : has_die === false ? make("span", tag, tag) : "";
  const outcome = has_die ? "has a die" : has_die === false && tag;
  const words = [game.animals[animal], face_down && "face down", `laid by ${seats[seat].name}`, outcome];
  const kind = `card seat-${seat}${face_down || animal === null ? " down" : ""}`;
  return picture(kind, animal, words.filter(Boolean).join(", "), owner(seat), onTop);
}

const special = (kind) => make("span", "special", game.specials[kind] ?? "special");

// Formats a probability, without rounding one that is not certain to 0% or 100%.
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

// Makes an SVG element.
function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Plots each seat's probability of winning at every step, and returns the chart and its legend.
// Vertical lines separate the rounds, and a dark one marks the step `now`.
function chanceChart({ chances, settlements }, names, now) {
  const plot = (width, ...children) =>
    draw("svg", { class: "chart", viewBox: `0 -4 ${width} 108`, preserveAspectRatio: "none" }, ...children);
  const curve = (seat, shares) =>
    draw("polyline", { class: `seat-${seat}`, points: shares.map((share, x) => [x, 100 - 100 * share]).join(" ") });
  const upright = (x, kind) => draw("line", { class: kind, x1: x, x2: x, y1: -4, y2: 104 });
  const width = Math.max(chances.length - 1, 1);
  const chart = plot(
    width,
    draw("line", { x1: 0, x2: width, y1: 50, y2: 50 }),
    ...settlements.map((step) => upright(step, "")),
    ...names.map((_, seat) => curve(seat, chances.map((shares) => shares[seat]))).reverse(),
    ...(now === undefined ? [] : [upright(now, "now")]),
  );
  chart.role = "img";
  chart.ariaLabel = "Each seat's chance to win over the game, from 0% to 100%";
  const keys = names.map((name, seat) =>
    make("span", "", plot(1, curve(seat, [0.5, 0.5])), name, now === undefined ? "" : ` ${percent(chances[now][seat])}`),
  );
  return [chart, make("div", "legend", ...keys)];
}
