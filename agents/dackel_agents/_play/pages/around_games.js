// The screens before and after a game: the lobby, a study's first and last screen, the rules,
// and the result with its review.

const parade = (count) =>
  Object.assign(make("div", "parade", ...Array.from({ length: count }, (_, animal) => die(animal))), { ariaHidden: "true" });

function lobby(view) {
  const rows = make("div", "");
  const choices = () => [...rows.children].map((row) => Number(row.querySelector("select")?.value ?? 0));
  function offerOpponents(seats) {
    const chosen = choices();
    rows.replaceChildren(...Array.from({ length: seats - 1 }, (_, at) => {
      if (view.given.length) return make("p", "", owner(at + 1), view.given[at % view.given.length]);
      const select = make("select", "", ...view.offered.map((words, index) => new Option(words, index)));
      select.value = chosen[at] ?? chosen.at(-1) ?? view.firstChoice;
      select.ariaLabel = `Opponent ${at + 1}`;
      return make("p", "", owner(at + 1), select);
    }));
  }
  const seatCounts = view.seatCounts.map((seats) => {
    const radio = Object.assign(make("input", ""), { type: "radio", name: "seats", checked: seats === view.usualSeats });
    radio.onchange = () => offerOpponents(seats);
    return make("label", "", radio, seats);
  });
  offerOpponents(view.usualSeats);
  stage.replaceChildren(make(
    "section",
    "lobby",
    parade(game.animals.length),
    heading("Remember the dice. Push your luck."),
    seatCounts.length > 1 ? make("fieldset", "seat-count", make("legend", "", "Number of players, including you"), ...seatCounts) : "",
    make("fieldset", "opponents", make("legend", "", "Opponents"), rows),
    buttons(button("Take a seat", "", () => start(choices()), "primary")),
  ));
}

function consent(view) {
  const decline = () => show({ stage: "declined" });
  stage.replaceChildren(make(
    "section",
    "",
    heading("Would you like to take part?"),
    paragraph(view.text, "as-typed"),
    buttons(button("I do not agree", "", decline), button("I agree", "", () => start(), "primary")),
  ));
}

function declined() {
  const words = "You are not taking part, and nothing has been stored. You can close this page.";
  stage.replaceChildren(make("section", "centred", heading("Thank you for your time"), paragraph(words)));
}

function completed({ completion }) {
  let ending = [paragraph("You can close this page.")];
  if (/^https?:\/\//i.test(completion)) {
    const link = Object.assign(make("a", "primary", "Confirm that you took part"), { href: completion });
    ending = [paragraph("One step is left:"), buttons(link)];
  } else if (completion) {
    ending = [paragraph("Your completion code is"), paragraph(completion, "code")];
  }
  const title = heading("You have finished the study. Thank you!");
  stage.replaceChildren(make("section", "centred", parade(game.animals.length), title, ...ending));
}

// Draws the server's rules, each topic beside a small picture of it.
function rulesOf(view) {
  const inPlay = (animal) => animal % view.animalCount;
  const card = (animal, has_die) => snakeCard({ seat: 0, animal: inPlay(animal), has_die }, view.seats);
  const pictures = {
    goal: [handCard(0, null)],
    hand: [card(3), card(1)],
    dice: [3, 8, 4, 3].map(inPlay).map(die),
    lay: [card(3), snakeCard({ seat: 1, animal: inPlay(4) }, view.seats)],
    settle: [card(3, true), card(1, false)],
  };
  const topics = Object.entries(view.rules).map(([topic, [title, words]]) => {
    const picture = Object.assign(make("span", "row", ...pictures[topic]), { ariaHidden: "true" });
    return make("li", "", picture, make("p", "", make("b", "", title), ` ${words}`));
  });
  const specials = Object.entries(view.specialRules).map(([name, words]) =>
    make("li", "", make("span", "", make("span", "special", name)), paragraph(words)));
  const aboutSpecials = specials.length ? [make("h3", "", "Special cards, each for one use"), make("ul", "", ...specials)] : [];
  return make("div", "rules", make("ol", "", ...topics), ...aboutSpecials);
}

// Shows the rules before a person's first game. Later they stay folded below the table.
function welcome(view) {
  const isFirst = view.context.isFirst ?? !notes.results;
  const starter = view.start ? `${view.seats[view.start].name} starts` : "You start";
  const begin = isFirst ? button("Show my hand", "Enter", () => answer({}), "primary") : mainButton("Show my hand", () => answer({}));
  find("#rules").hidden = isFirst;
  stage.replaceChildren(make(
    "section",
    "centred",
    heading([view.context.title, isFirst && "How to play"].filter(Boolean).join(": ") || "Ready?"),
    isFirst ? rulesOf(view) : "",
    paragraph(`${starter} the first round, and then the players take turns to start. The first look begins when you press the button.`),
    buttons(begin),
  ));
}

// Notes this game's result, and returns a sentence on all games of this tab.
function tally(view, hasWon) {
  keepNotes({ results: { ...notes.results, [view.started]: hasWon } });
  const results = Object.values(notes.results);
  return results.length > 1 ? `You have won ${results.filter(Boolean).length} of ${results.length} games.` : "";
}

function replayLink(view, words, step = 0) {
  const href = `games/${view.token}/replay${location.search}#step=${step}&view=0`;
  return Object.assign(make("a", "", words), { href, target: "_blank" });
}

// Fills `panel` with the review's progress while the server works, and then with the review.
async function showReview(view, panel) {
  const bar = Object.assign(make("progress", ""), { ariaLabel: "Progress of the review" });
  const status = paragraph("Reviewing your moves…", "quiet");
  panel.replaceChildren(status, bar);
  try {
    let review;
    while ("progress" in (review = await ask(`games/${view.token}/review`))) {
      if (shown !== view) return;
      status.textContent = review.progress === null ? "Waiting for other players' reviews…" : "Reviewing your moves…";
      if (review.progress) bar.value = review.progress;
    }
    const mistakes = review.mistakes[0].map((step) => make("li", "", replayLink(view, review.verdicts[step].entry, step)));
    panel.replaceChildren(
      make("h3", "", "The chance to win, move by move"),
      ...chanceChart(review, view.seats.map((seat) => seat.name)),
      paragraph("The chart runs from 0% at the bottom to 100% at the top. Upright lines separate the rounds.", "quiet"),
      make("h3", "", "Your costliest moves"),
      mistakes.length ? make("ol", "", ...mistakes) : paragraph("No move of yours was clearly a mistake."),
      paragraph("You are judged by the dice that you were shown, so forgetting one counts as a mistake.", "quiet"),
    );
  } catch (error) {
    if (error instanceof Refusal) panel.replaceChildren(paragraph(`There is no review: ${error.message}`, "quiet"));
    else panel.replaceChildren(paragraph("The server does not answer.", "quiet"), button("Ask for the review again", "", () => showReview(view, panel)));
  }
}

function resultInWords(view) {
  const winners = view.seats.filter((seat) => seat.status === "wins").map((seat) => seat.name);
  if (view.seats[0].status === "wins") return winners.length > 1 ? "You share the win!" : "You win!";
  if (!winners.length) return "Nobody reached the goal in time";
  return `${winners.join(" and ")} ${winners.length > 1 ? "win" : "wins"}`;
}

function over(view) {
  const { choices, isLast } = view.context;
  const hasWon = view.seats[0].status === "wins";
  const left = `After ${counted(view.round, "round")} you have ${counted(view.seats[0].cards, "card")} left.`;
  const isStudy = choices === undefined;
  const next = isStudy
    ? buttons(mainButton(isLast ? "Finish the study" : "Next game", () => start()))
    : buttons(button("Another table", "", leave), mainButton("Play again", () => start(choices)));
  const result = make(
    "section",
    "centred",
    hasWon ? parade(view.animalCount) : "",
    heading(resultInWords(view), "result"),
    paragraph(isStudy ? left : `${left} ${tally(view, hasWon)}`),
    next,
  );
  stage.replaceChildren(result);
  say(resultInWords(view));
  if (!game.hasFeedback) return;
  result.append(paragraph(replayLink(view, "Watch the replay")));
  showReview(view, stage.appendChild(make("section", "review")));
}
