// Who is playing, and what this tab remembers across a reload.

// The tab's notes live in its history entry, which works even where cookies are blocked.
const notes = { ...history.state };

function keepNotes(changes) {
  history.replaceState(Object.assign(notes, changes), "");
}

// Our own parameter comes first, and then those of Prolific and Mechanical Turk.
const LABEL_PARAMETERS = ["participant", "PROLIFIC_PID", "workerId"];
const STORAGE_KEY = "dackel-browser";
const NEW_SECRET = crypto.getRandomValues(new Uint32Array(4)).join("-");

// Runs `use` on the browser's storage, unless that is blocked, in which case reading it throws.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

// Returns the label in the address, and a random secret by which the server knows this browser.
function visitor() {
  const address = new URLSearchParams(location.search);
  const participant = LABEL_PARAMETERS.map((name) => address.get(name)?.trim()).find(Boolean);
  const stored = withStorage((storage) => storage.getItem(STORAGE_KEY));
  return { participant, browser: notes.browser ?? stored ?? NEW_SECRET };
}

// Stores the secret. This waits for the first game, so that declining a study stores nothing.
function rememberVisitor() {
  keepNotes({ browser: visitor().browser });
  withStorage((storage) => storage.setItem(STORAGE_KEY, notes.browser));
}
