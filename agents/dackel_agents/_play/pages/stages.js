// The screens on which cards are laid and a round is settled, and the seats above them.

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

function snakePanel(view, before) {
  const cards = view.snake.map((card) => snakeCard(card, view.seats));
  const known = before?.round === view.round ? before.snake.length : before ? 0 : cards.length;
  if (!view.isOpen) cards.slice(known).forEach((card, at) => popIn(card, 90 * at));
  const snake = group("row snake", "The snake", cards.length ? cards : [make("p", "quiet", "No card has been laid.")]);
  const news = make("p", "quiet news", ...view.news.slice(-6).map((line) => make("span", "", line.replace(/\.$/, ""))));
  return make("section", "", make("h3", "", "The snake: all cards laid in this round"), snake, news);
}

// Returns the open box, and a function that moves each die to its card and returns how many
// milliseconds that will take.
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
    return prefersNoMotion || !view.snake.length ? 0 : 700 + beat * view.snake.length;
  }
  return [box, settle];
}

// Flashes the call that has ended the dice look over the top of the stage.
function bark(call) {
  const words = Object.assign(make("p", "call bark", call), { ariaHidden: "true" });
  stage.prepend(words);
  words.animate({ scale: [0.6, 1.15, 1.3], opacity: [1, 1, 0] }, 700).onfinish = () => words.remove();
}

function moving(view, before) {
  if (view.isOpen) return askForJokers(view, before);
  const may = (action) => view.legal.includes(action);
  const mayHide = view.legal.some((action) => action >= HIDE && action < PASS);
  const task = view.owed ? `Your extra: lay ${view.owed === 1 ? "1 more card" : `${view.owed} cards`}` : "Lay a card, or pass";
  const title = heading(task);
  const hide = button("Hide", "H", () => {
    hide.ariaPressed = `${hide.ariaPressed !== "true"}`;
    title.textContent = hide.ariaPressed === "true" ? "Choose the card to lay face down" : task;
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
  const pass = button("Pass", "P", () => answer({ action: PASS }));
  pass.disabled = !may(PASS);
  const hints = [may(EXTRA) && "To lay two cards, press Extra first.", may(PASS) && "A pass is final for this round."];
  stage.replaceChildren(snakePanel(view, before), make(
    "section",
    "centred mine",
    title,
    group("spread hand", "Your hand", cards),
    buttons(mayHide && hide, may(EXTRA) && button("Extra", "E", () => answer({ action: EXTRA })), pass),
    paragraph(hints.filter(Boolean).join(" "), "quiet"),
  ));
  if (before?.stage === "looking" && !prefersNoMotion) bark(before.call);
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
  const held = view.seats[0].specials.filter((kind) => game.specials[kind] === "joker").length;
  const hasEnough = view.legal.includes(JOKER);
  const words = hasEnough
    ? `Play ${counted(bare, "joker")}, and you are rid of all the cards that you laid.`
    : `You would need ${counted(bare, "joker")} to be rid of your cards, and you have ${held || "none"}.`;
  reveal(
    view,
    before,
    heading(`${bare} of your cards got no die`),
    paragraph(`${words} If you take them back, you draw a special card, if one is left.`),
    buttons(
      button("Take my cards back", "P", () => answer({ action: PASS }), hasEnough ? "" : "primary"),
      hasEnough && button(bare === 1 ? "Play a joker" : "Play jokers", "J", () => answer({ action: JOKER }), "primary"),
    ),
  );
}

// Says how the round came out for one seat, in words that follow its name.
function outcomeInWords(view, seat) {
  const laid = view.snake.filter((card) => card.seat === seat).length;
  if (!laid) return "laid nothing";
  if (view.seats[seat].status === "fails") return `had a bare card, and took ${counted(laid, "card")} back`;
  return `got rid of ${counted(laid, "card")}`;
}

function settling(view, before) {
  const [{ status, draws }] = view.seats;
  const title = `You ${outcomeInWords(view, 0)}`;
  const special = Object.keys(view.specialRules).find((name) => draws.endsWith(name));
  const drawn = special ? `You draw a special card: “${special}” ${view.specialRules[special]}` : "";
  const others = view.seats.slice(1).map((seat, at) => `${seat.name} ${outcomeInWords(view, at + 1)}.`).join(" ");
  const next = mainButton(view.isDecided ? "See who won" : "Next round: show my hand", () => answer({}));
  reveal(view, before, heading(title, status === "fails" ? "fails" : ""), paragraph(drawn), paragraph(others), buttons(next));
  say(`${title}. ${drawn} ${others}`);
}
