// The buttons, headings and messages from which all screens of the game are built.

const stage = find("#stage");
const prefersNoMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Has a screen reader speak these words.
const say = (words) => (find("#say").textContent = words);

// Shows a message that stays at the top of the screen. Without arguments, it removes the message.
function notify(words, ...actions) {
  find("#notice").hidden = !words;
  find("#notice").replaceChildren(make("span", "", words ?? ""), ...actions);
}

function animate(element, frames, delay, duration = 280) {
  if (!prefersNoMotion) element.animate(frames, { delay, duration, easing: "ease-out", fill: "backwards" });
}

const popIn = (element, delay) => animate(element, { opacity: [0, 1], scale: [1.5, 1] }, delay, 180);

// Makes a button that `key` also presses. It ignores the second click of a double click.
function button(content, key, act, classes = "") {
  const element = make("button", classes, content);
  element.onclick = (event) => {
    if (event.detail < 2) act(element);
  };
  if (key) element.setAttribute("aria-keyshortcuts", key);
  if (key.length === 1) element.append(Object.assign(make("kbd", "", key), { ariaHidden: "true" }));
  return element;
}

// Makes the button that has the focus when its screen appears, so that Enter presses it.
const mainButton = (words, act) => Object.assign(button(words, "", act, "primary"), { autofocus: true });
const heading = (words, classes = "") => Object.assign(make("h2", classes, words), { tabIndex: -1 });
const buttons = (...all) => make("div", "buttons", ...all.filter(Boolean));
const paragraph = (words, classes = "") => make("p", classes, words);

function group(classes, label, children) {
  return Object.assign(make("div", classes, ...children), { role: "group", ariaLabel: label });
}

// Names the shortcut of a key press. A key that types no digit or Latin letter counts by its place
// on the keyboard, since the digits of an AZERTY keyboard type "&é" and so on.
function shortcutOf(event) {
  const byPlace = /^(?:Digit|Key)(.)$/.exec(event.code)?.[1];
  return (/^[a-z0-9]$/i.test(event.key) ? event.key : byPlace ?? event.key).toLowerCase();
}

document.onkeydown = (event) => {
  if (event.repeat && ["Enter", " "].includes(event.key)) event.preventDefault();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" && event.target.matches("button, a, summary")) return;
  const matches = (each) => each.getAttribute("aria-keyshortcuts")?.toLowerCase() === shortcutOf(event);
  [...stage.querySelectorAll("button")].find(matches)?.click();
};

// While the stage is busy, no press reaches its buttons, whether by finger, mouse or key.
stage.addEventListener("click", (event) => stage.hasAttribute("aria-busy") && event.stopPropagation(), true);
