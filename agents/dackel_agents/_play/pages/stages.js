// Draws each stage of a game from the server's view of it.

const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const SIGHTS = { hand: "your hand", dice: "the dice" };
const say = (words) => (find("#say").textContent = words);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const pieceOf = (at, animal) => (at === "hand" ? handCard(0, animal) : die(animal));

function animate(element, frames, delay, duration = 280) {
  if (!isCalm) element.animate(frames, { delay, duration, easing: "ease-out", fill: "backwards" });
}

const popIn = (element, delay) => animate(element, { opacity: [0, 1], scale: [1.5, 1] }, delay, 180);

// The second click of a double click is dropped, since the next stage may be there by then.
function button(content, key, act, classes = "") {
  const element = make("button", classes, content);
  element.onclick = (event) => event.detail > 1 || stage.ariaBusy || act(element);
  if (key) element.ariaKeyShortcuts = key;
  if (key?.length === 1) element.append(Object.assign(make("kbd", "", key), { ariaHidden: "true" }));
  return element;
}

const mainButton = (words, act) => Object.assign(button(words, "", act, "primary"), { autofocus: true });
const heading = (words, classes = "") => Object.assign(make("h2", classes, words), { tabIndex: -1 });
const buttons = (...all) => make("div", "buttons", ...all.filter(Boolean));

function group(classes, label, children) {
  return Object.assign(make("div", classes, ...children), { role: "group", ariaLabel: label });
}

function showSeats(view) {
  find("#seats").replaceChildren(...view.seats.map((seat, at) => {
    const status = seat.status || (at === view.start && view.stage !== "over" ? "starts" : "");
    const specials = at === 0 ? seat.specials.map(special) : [];
    if (at > 0 && seat.specials.length) specials.push(make("span", "special", counted(seat.specials.length, "special")));
    const progress = make("div", "fill");
    progress.style.width = `${100 * seat.progress}%`;
    return make(
      "li",
      `seat-${at}${seat.status === "passed" ? " out" : ""}`,
      make("b", "", owner(at), seat.name),
      make("span", "left", make("strong", "", seat.cards), seat.cards === 1 ? " card" : " cards"),
      make("span", "row", make("span", status === "fails" ? "fails" : "quiet", status), ...specials),
      make("div", "track", progress),
    );
  }));
}

function welcome(view) {
  const starter = view.start ? `${view.seats[view.start].name} starts.` : "You start.";
  stage.replaceChildren(make(
    "section",
    "centred",
    heading("Ready?"),
    make("p", "", `Get rid of your cards. ${view.goal}. ${starter}`),
    make("p", "", "You will see your hand for a few seconds, and then the dice. There is no second look."),
    buttons(mainButton("Show my hand", () => answer({}))),
  ));
}

function looking(view) {
  const pieces = group(`spread ${view.at}`, SIGHTS[view.at], view.animals.map((animal) => pieceOf(view.at, animal)));
  const timer = make("div", "fill");
  timer.animate({ width: [`${(100 * view.left) / (view.longest || 1)}%`, "0%"] }, { duration: 1000 * view.left, fill: "both" });
  const cover = () => {
    pieces.style.height = `${pieces.offsetHeight}px`;
    pieces.replaceChildren(make("p", "call", view.call));
    say(view.call);
  };
  const call = () => {
    cover();
    answer({});
  };
  stage.replaceChildren(make(
    "section",
    "centred",
    heading(`Study ${SIGHTS[view.at]}`),
    pieces,
    make("div", "track", timer),
    view.mayCall ? buttons(mainButton(view.call, call)) : "",
    make("p", "quiet", view.mayCall ? "Call when you have seen enough. The others are looking too." : `Until the call “${view.call}”`),
  ));
  say(view.animals.map(animalName).join(", "));
  endLookInTime(view, cover);
}

function probing(view) {
  const recall = [];
  const tray = group(`tray ${view.at}`, "Your answer", []);
  const done = button(" ", "D", () => answer({ recall }), "primary");
  // Here each click of a double click counts.
  const editButton = (content, key, edit, classes) =>
    Object.assign(button(content, key, null, classes), { onclick: () => (edit(), update()) });
  const undo = editButton("Undo", "Backspace", () => recall.pop());
  const choices = game.animals.map((name, animal) => {
    const add = () => isAllowed(animal) && recall.push(animal);
    return Object.assign(editButton(die(animal), `${animal + 1}`, add, "piece"), { ariaLabel: `Add a ${name}` });
  });
  const isAllowed = (animal) =>
    recall.length < view.most && recall.filter((each) => each === animal).length < view.mostOfAKind;
  function update() {
    tray.replaceChildren(...recall.map((animal) => pieceOf(view.at, animal)));
    choices.forEach((choice, animal) => (choice.ariaDisabled = `${!isAllowed(animal)}`));
    done.firstChild.textContent = recall.length ? "That is all" : "I remember none";
    say(recall.map(animalName).join(", "));
  }
  update();
  stage.replaceChildren(make(
    "section",
    "centred",
    heading(`What do you remember of ${SIGHTS[view.at]}?`),
    make("p", "quiet", `Choose an animal once for each ${view.at === "hand" ? "card" : "die"} that you remember. Do not guess.`),
    group("spread choices", "Animals", choices),
    tray,
    buttons(undo, done),
  ));
}

function snakePanel(view, before) {
  const cards = view.snake.map((card) => snakeCard(card, view.seats));
  const known = before?.round === view.round ? before.snake.length : before ? 0 : cards.length;
  if (!view.isOpen) cards.slice(known).forEach((card, at) => popIn(card, 90 * at));
  const snake = group("row snake", "The snake", cards.length ? cards : [make("p", "quiet", "No card has been laid.")]);
  const news = make("p", "quiet news", view.news.slice(-6).join(" "));
  return make("section", "", make("h3", "", "The snake"), snake, news);
}

// With the lid off, each die leaves the box for its card. Returns the box, and how to start that.
function openBox(view) {
  const taken = view.snake.flatMap((card, place) => (card.has_die ? [{ animal: card.animal, place }] : []));
  const all = [...taken, ...view.spareDice.map((animal) => ({ animal }))].sort((a, b) => a.animal - b.animal);
  const slots = all.map(({ animal, place }) => (place === undefined ? die(animal) : make("div", "die gone")));
  const box = make("section", "box", make("h3", "", "Left in the box"), group("row", "Left in the box", slots));
  function settle() {
    const beat = Math.min(300, 3600 / view.snake.length);
    stage.querySelectorAll(".snake > .card").forEach((card, place) => {
      const [onTop, delay] = [card.lastChild, 500 + beat * place];
      const slot = slots[all.findIndex((each) => each.place === place)];
      if (!slot) return popIn(onTop, delay);
      const [from, to] = [slot, onTop].map((each) => each.getBoundingClientRect());
      const translate = [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"];
      animate(onTop, { translate, scale: [from.width / to.width, 1] }, delay);
    });
    return isCalm || !view.snake.length ? 0 : 700 + beat * view.snake.length;
  }
  return [box, settle];
}

function bark(call) {
  const words = Object.assign(make("p", "call bark", call), { ariaHidden: "true" });
  stage.prepend(words);
  words.animate({ scale: [0.6, 1.15, 1.3], opacity: [1, 1, 0] }, 700).onfinish = () => words.remove();
}

function moving(view, before) {
  if (view.isOpen) return askForJokers(view, before);
  const may = (action) => view.legal.includes(action);
  const hide = button("Hide", "H", () => {
    hide.ariaPressed = `${hide.ariaPressed !== "true"}`;
    title.textContent = hide.ariaPressed === "true" ? "Choose the card to lay face down" : view.title;
  });
  hide.ariaPressed = "false";
  const cards = view.hand.map((animal, place) => {
    if (animal === null) return make("div", "gap");
    const lay = (card) => {
      card.classList.add("played");
      answer({ action: animal + (hide.ariaPressed === "true" ? HIDE : 0), place });
    };
    const card = button(handCard(0, animal), `${(place + 1) % 10}`, lay, "piece");
    card.ariaLabel = `Lay ${animalName(animal)}`;
    return card;
  });
  const title = heading(view.title);
  const pass = button("Pass", "P", () => answer({ action: PASS }), "primary");
  pass.disabled = !may(PASS);
  const snake = snakePanel(view, before);
  stage.replaceChildren(snake, make(
    "section",
    "centred mine",
    title,
    group("spread hand", "Your hand", cards),
    buttons(
      view.legal.some((action) => action >= HIDE && action < PASS) && hide,
      may(EXTRA) && button("Extra", "E", () => answer({ action: EXTRA })),
      pass,
    ),
  ));
  if (before?.stage === "looking" && !isCalm) bark(before.call);
  say(view.news.join(" "));
}

// Shows the open box and the snake, and holds `outcome` back until the dice have settled.
function reveal(view, before, ...outcome) {
  const [box, settle] = openBox(view);
  const panel = make("section", "centred outcome", ...outcome);
  stage.replaceChildren(box, snakePanel(view, before), panel);
  if (!before || before.isOpen) return;
  const ms = settle();
  for (const words of panel.querySelectorAll("h2, p")) animate(words, { opacity: [0, 1] }, ms);
  showSeats(before);
  setTimeout(() => shown === view && showSeats(view), ms);
}

function askForJokers(view, before) {
  const bare = view.snake.filter((card) => card.seat === 0 && !card.has_die).length;
  const hasEnough = view.legal.includes(JOKER);
  reveal(
    view,
    before,
    heading(`You have ${counted(bare, "bare card")}`),
    make("p", "", hasEnough ? `Save your cards with ${counted(bare, "joker")}?` : `That would take ${counted(bare, "joker")}.`),
    buttons(
      button("Take them back", "P", () => answer({ action: PASS }), hasEnough ? "" : "primary"),
      hasEnough && button("Play jokers", "J", () => answer({ action: JOKER }), "primary"),
    ),
  );
}

function settling(view, before) {
  const [{ status, draws }] = view.seats;
  const laid = view.snake.filter((card) => card.seat === 0).length;
  const title = status === "fails" ? "Bare! You take your cards back" : laid ? `You are rid of ${counted(laid, "card")}` : "You laid nothing";
  const others = view.seats.slice(1).map((seat) => `${seat.name} ${seat.status}.`);
  const words = [...(draws ? [`You draw ${draws}.`] : []), ...others].join(" ");
  const next = mainButton(view.isDecided ? "See who won" : "Next round", () => answer({}));
  reveal(view, before, heading(title, status === "fails" ? "fails" : ""), make("p", "", words), buttons(next));
  say(`${title}. ${words}`);
}

// The games of this tab, by token, so that a reload counts none twice.
function tally(hasWon) {
  const games = { ...JSON.parse(sessionStorage.games ?? "{}"), [token]: hasWon };
  sessionStorage.games = JSON.stringify(games);
  const all = Object.values(games);
  return all.length > 1 ? `You have won ${all.filter(Boolean).length} of ${all.length} games.` : "";
}

function replayLink(words, step = 0) {
  return Object.assign(make("a", "", words), { href: `games/${token}/replay#step=${step}&view=0`, target: "_blank" });
}

async function showReview(view, panel) {
  try {
    const review = await ask(`games/${token}/review`);
    const mistakes = review.mistakes[0].map((step) => make("li", "", replayLink(mistakeInWords(review.verdicts[step]), step)));
    panel.replaceChildren(
      make("h3", "", "The chance to win, move by move"),
      ...chanceChart(review, view.seats.map((seat) => seat.name)),
      make("h3", "", "Your costliest moves"),
      mistakes.length ? make("ol", "", ...mistakes) : make("p", "", "No move of yours was clearly a mistake."),
      make("p", "quiet", "In points of your chance to win. You are judged by the dice that you were shown."),
    );
  } catch (error) {
    panel.replaceChildren(make("p", "quiet", `There is no review: ${error.message}`));
  }
}

function over(view) {
  const winners = view.seats.filter((seat) => seat.status === "wins").map((seat) => seat.name);
  const hasWon = view.seats[0].status === "wins";
  const title = hasWon
    ? winners.length > 1 ? "You share the win!" : "You win!"
    : winners.length ? `${winners.join(" and ")} ${winners.length > 1 ? "win" : "wins"}` : "Cut off without a winner";
  const parade = make("div", "parade", ...game.animals.map((_, animal) => die(animal)));
  parade.ariaHidden = "true";
  const review = make("section", "review", make("p", "quiet", "Reviewing your moves…"));
  stage.replaceChildren(make(
    "section",
    "centred",
    hasWon ? parade : "",
    heading(title, "result"),
    make("p", "", `After ${counted(view.round, "round")} you have ${counted(view.seats[0].cards, "card")} left. ${tally(hasWon)}`),
    buttons(button("Another table", "", showLobby), mainButton("Play again", () => start(view.choices))),
    make("p", "", replayLink("Watch the replay")),
  ), review);
  say(title);
  showReview(view, review);
}

const STAGES = { welcome, looking, probing, moving, settling, over };
