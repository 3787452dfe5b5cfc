// The screens of a look and of its probe. The page measures how long it really shows a look.

const SIGHTS = { hand: "your hand", dice: "the dice" };
const pieceOf = (at, animal) => (at === "hand" ? handCard(0, animal) : die(animal));

// Adds up the seconds for which the current look has been on a visible screen.
const exposure = {
  seconds: 0,
  since: null,
  start() {
    this.since = performance.now();
  },
  stop() {
    if (this.since !== null) this.seconds += (performance.now() - this.since) / 1000;
    this.since = null;
  },
};

// Takes the cards or dice of a look off the screen, and puts the words in their place.
function coverLook(words) {
  exposure.stop();
  const pieces = stage.querySelector(".look .spread");
  if (!pieces) return;
  pieces.style.height = `${pieces.offsetHeight}px`;
  pieces.replaceChildren(paragraph(words, "call"));
  say(words);
}

function howTheLookEnds(view) {
  const call = `“${view.call}” (${view.callInEnglish})`;
  if (view.mayCall) return `You start this round, so your call ${call} ends the look for everyone.`;
  if (view.mayEnd) return `The button ends only your own look. ${view.seats[view.start].name} may end it for everyone with ${call}`;
  return `This look lasts ${counted(Number(view.longest.toFixed(1)), "second")}.`;
}

function looking(view) {
  const pieces = view.animals.map((animal) => pieceOf(view.at, animal));
  const timer = make("div", "fill");
  timer.animate({ width: [`${(100 * view.left) / (view.longest || 1)}%`, "0%"] }, { duration: 1000 * view.left, fill: "both" });
  const end = () => {
    coverLook(view.mayCall ? view.call : "");
    answer({ shown: exposure.seconds });
  };
  stage.replaceChildren(make(
    "section",
    "centred look",
    heading(view.at === "hand" ? "Study your hand" : "Remember the dice"),
    group(`spread ${view.at}`, SIGHTS[view.at], pieces),
    make("div", "timer quiet", "Time left", make("div", "track", timer)),
    view.mayEnd ? buttons(mainButton(view.mayCall ? `Call “${view.call}”` : "I have seen enough", end)) : "",
    paragraph(howTheLookEnds(view), "quiet"),
  ));
  say(view.animals.map(animalName).join(", "));
  if (document.hidden || !pieces.length) coverLook("");
  else exposure.start();
  endLookInTime(view);
}

// The server says when a look is over. If it stops answering, the look ends at its longest.
async function endLookInTime(view) {
  const untilOver = async () => {
    while (shown === view && !(await ask(`games/${view.token}/wait/${view.step}`)).isOver);
  };
  const longest = pause(1000 * view.left);
  await Promise.race([untilOver().catch((error) => error instanceof Refusal || longest), longest]);
  if (shown !== view) return;
  coverLook(view.call);
  request(async () => {
    await untilOver();
    if (shown === view) await send(view, { shown: exposure.seconds });
  });
}

function paused() {
  stage.replaceChildren(make(
    "section",
    "centred",
    heading("Ready for the dice?"),
    paragraph("The look at your hand was interrupted, and it cannot be repeated. You will see your cards again when you lay."),
    buttons(mainButton("Show the dice", () => answer({}))),
  ));
}

function probing(view) {
  // What has been entered so far is kept in the tab's notes, so that a reload does not wipe it.
  const question = `${view.started} ${view.round} ${view.at}`;
  const recall = notes.draft?.question === question ? notes.draft.recall : [];
  const isAllowed = (animal) =>
    recall.length < view.most && recall.filter((each) => each === animal).length < view.mostOfAKind;
  // Unlike other buttons, these count each click of a double click, to enter two of an animal.
  function editButton(content, key, edit, classes) {
    const onclick = () => {
      edit();
      update();
      keepNotes({ draft: { question, recall } });
    };
    return Object.assign(button(content, key, null, classes), { onclick });
  }
  const choices = game.animals.slice(0, view.animalCount).map((name, animal) => {
    const add = () => isAllowed(animal) && recall.push(animal);
    return Object.assign(editButton(die(animal), `${animal + 1}`, add, "piece"), { ariaLabel: `Add a ${name}` });
  });
  const tray = group(`tray ${view.at}`, "Your answer", []);
  const done = button(" ", "D", () => answer({ recall }), "primary");
  function update() {
    tray.replaceChildren(...recall.map((animal) => pieceOf(view.at, animal)));
    choices.forEach((choice, animal) => (choice.ariaDisabled = `${!isAllowed(animal)}`));
    done.firstChild.textContent = recall.length ? "That is all" : "I remember none";
    say(recall.map(animalName).join(", "));
  }
  update();
  stage.replaceChildren(make(
    "section",
    "centred probe",
    heading(`What do you remember of ${SIGHTS[view.at]}?`),
    paragraph(`Choose an animal once for each ${view.at === "hand" ? "card" : "die"} that you remember. Do not guess.`, "quiet"),
    group("spread choices", "Animals", choices),
    tray,
    buttons(editButton("Undo", "Backspace", () => recall.pop()), done),
  ));
}
