// Rendering of the queue. A part is rebuilt only when its inputs change, so focus and selections survive.
import { refreshWorkspace, runJob } from "./api.js";
import { createCard, createPreview } from "./card.js";
import { undoLastAction } from "./decisions.js";
import { createButton, createElement, createNote, getElement, setChildren } from "./dom.js";
import { formatNumber, getText } from "./i18n.js";
import { reportErrors, showProgress } from "./messages.js";
import { getCurrentCard, isBusy, moveTo, openQueue, queue, UPCOMING_COUNT } from "./queue.js";
import { addListener, preferences, tab, workspace } from "./state.js";

/** Each queue's title and description, in the order of the list. */
const getQueueTexts = () => ({
  threats: [getText("Threats"), getText("Likely calls to violence, the most likely first.")],
  worst: [getText("Worst first")],
  watchlist: [getText("Watchlist"), getText("Posts with a term from the watchlist.")],
  uncertain: [getText("Least certain")],
  unjudged: [getText("Not judged")],
  sample: [
    getText("Random sample"),
    getText("The report estimates the share of hate from these labels. Label in order; the model’s guess is hidden."),
  ],
  copies: [
    getText("New copies"),
    getText("Posts decided as harmful that were posted again. Confirm once they are dealt with."),
  ],
  disagreements: [getText("Disagreements"), getText("Reviewers chose different labels. Your choice here settles it.")],
  decided: [getText("Decided")],
});

const renderedInputs = new Map();

/** Replace the children of element `id` if any of `inputs` has changed. Return whether it did. */
function renderIfChanged(id, inputs, createChildren) {
  inputs = [...inputs, preferences.language, preferences.isBlurred];
  const previous = renderedInputs.get(id);
  if (previous?.length === inputs.length && inputs.every((input, index) => input === previous[index])) return false;
  renderedInputs.set(id, inputs);
  setChildren(getElement(id), createChildren());
  return true;
}

/** Focus the card, unless the reviewer is using a form control. */
export function focusCard() {
  if (document.activeElement?.closest("input, select, textarea, dialog")) return;
  getElement("card").firstElementChild?.focus({ preventScroll: true });
}

function renderQueueList() {
  const texts = getQueueTexts();
  renderIfChanged("queues", [], () =>
    Object.entries(texts).map(([name, [title]]) => {
      const button = createButton("", () => openQueue(name), title, " ", createElement("span", { className: "count" }));
      button.dataset.queue = name;
      return button;
    }),
  );
  for (const button of getElement("queues").children) {
    const name = button.dataset.queue;
    button.ariaPressed = name === tab.queue;
    button.hidden = name === "watchlist" && !workspace.has_watchlist;
    button.lastElementChild.textContent = formatNumber(queue.summary.counts[name]);
  }
  if (renderIfChanged("queue-help", [tab.queue], () => texts[tab.queue][1])) {
    const list = getElement("queues"); // on a phone, one row that scrolls
    list.scrollLeft = list.querySelector("[aria-pressed=true]").offsetLeft - list.clientWidth / 3;
  }
}

function renderPreviews(id, start, end) {
  const cards = queue.cards.slice(start, end);
  const openCard = (card) => {
    if (isBusy()) return;
    card.isRevealed = true;
    moveTo(queue.cards.indexOf(card));
  };
  renderIfChanged(id, cards, () => cards.map((card) => createPreview(card, () => openCard(card))));
}

function renderCard() {
  const card = getCurrentCard();
  const isAnotherCard = renderedInputs.get("card")?.[0] !== card;
  const flags = ["isRevealed", "isThreat", "includesSimilar", "isComplete", "isLost"].map((name) =>
    Boolean(card?.[name]),
  );
  if (!renderIfChanged("card", [card, card?.isThreat, ...flags], () => card && createCard(card)) || !card) return;
  focusCard();
  if (isAnotherCard && !document.activeElement?.closest("#filters")) {
    // A card that is taller than the window is read from its top.
    getElement("card").querySelector(".choices").scrollIntoView({ block: "nearest" });
    getElement("card").querySelector(".row").scrollIntoView({ block: "nearest" });
  }
}

const drawSample = reportErrors(async () => {
  showProgress(getText("Drawing the sample…"));
  await runJob("sample").finally(() => showProgress(""));
  await refreshWorkspace();
  await openQueue("sample");
});

function createQueueEnd(skippedCount, leasedCount) {
  const restartQueue = () => openQueue(tab.queue);
  const createMessage = (text) => createElement("p", {}, text);
  if (!queue.isSynchronized) return createNote(getText("Loading…"));
  if (tab.queue === "decided" && skippedCount) return createNote(getText("End of the list."));
  const parts = [];
  if (skippedCount) {
    parts.push(createMessage(getText("Skipped posts that are still open: {count}", { count: skippedCount })));
    parts.push(createButton("main", restartQueue, getText("Review the skipped posts")));
  }
  if (leasedCount) {
    parts.push(createMessage(getText("Posts that other reviewers have open: {count}", { count: leasedCount })));
    if (!skippedCount) parts.push(createButton("plain", restartQueue, getText("Check again")));
  }
  if (parts.length) return parts;
  if (tab.queue === "sample" && workspace.has_unsampled_uploads) {
    return [
      createMessage(getText("Some uploads are in no sample yet. Upload all of this period’s exports first.")),
      createButton("main", drawSample, getText("Draw a random sample")),
    ];
  }
  const isFiltered = tab.queue !== "sample" && Object.keys(tab.filters).length > 0;
  return createNote(
    isFiltered ? getText("No post in this queue matches the filters.") : getText("Nothing is left in this queue."),
  );
}

function renderQueue() {
  getElement("queue").ariaBusy = isBusy();
  getElement("undo").hidden = !tab.undoStack.length;
  getElement("export").disabled = !workspace.has_decisions;
  const hasPosts = workspace.uploads.length > 0 || workspace.has_decisions;
  getElement("welcome").hidden = hasPosts;
  getElement("work").hidden = !hasPosts || !queue.summary;
  if (!queue.summary) return;

  renderQueueList();
  renderPreviews("previous-posts", Math.max(0, queue.index - 1), queue.index);
  renderPreviews("next-posts", queue.index + 1, queue.index + 1 + UPCOMING_COUNT);
  renderCard();
  const { counts, skipped_count: skippedCount } = queue.summary;
  const leasedCount = counts[tab.queue] - skippedCount;
  const endInputs = [queue.cards, skippedCount, leasedCount, queue.isSynchronized, workspace.has_unsampled_uploads];
  getElement("queue-end").hidden = Boolean(getCurrentCard());
  renderIfChanged(
    "queue-end",
    [...endInputs, getCurrentCard()],
    () => !getCurrentCard() && createQueueEnd(skippedCount, leasedCount),
  );
}

getElement("undo").onclick = (event) => event.detail < 2 && undoLastAction();
addListener("queue", renderQueue);
addListener("workspace", renderQueue);
