// State that several modules share, and the events that announce changes to it.

/** An object that is saved to `storage` whenever one of its properties is assigned. */
function createStoredObject(storage, defaults) {
  const key = "amharic-hate";
  return new Proxy(
    { ...defaults, ...JSON.parse(storage.getItem(key)) },
    {
      set(target, name, value) {
        target[name] = value;
        storage.setItem(key, JSON.stringify(target));
        return true;
      },
    },
  );
}

// crypto.randomUUID is missing on pages served over plain HTTP.
export const createRandomId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export const preferences = createStoredObject(localStorage, {
  reviewer: "",
  language: navigator.language.startsWith("am") ? "am" : "en",
  isBlurred: false,
});

/** Survives a reload of this tab. */
export const tab = createStoredObject(sessionStorage, {
  clientId: createRandomId(),
  token: "",
  reviewer: preferences.reviewer,
  view: "review",
  queue: null,
  filters: {},
  typedText: "",
  undoStack: [],
});

/** The response of review/workspace. */
export const workspace = { classes: [], uploads: [], chats: [], groups: {} };

// "workspace": `workspace` or the language changed. "queue": the queue changed. "unauthorized": status 401.
const events = new EventTarget();
export const emitEvent = (name) => events.dispatchEvent(new Event(name));
export const addListener = (name, listener) => events.addEventListener(name, listener);
