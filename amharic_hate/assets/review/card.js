// The elements of the current card, and of the one-line previews around it.
import { explainPost } from "./api.js";
import {
  completeCard,
  decideCard,
  getOwnDecision,
  isBlurred,
  isMarkedAsThreat,
  toggleSimilar,
  toggleThreat,
  updateCard,
} from "./decisions.js";
import { createButton, createElement, createExternalLink, createKeyHint, createNote } from "./dom.js";
import { formatGroup, formatLabel, formatReviewer, getText } from "./i18n.js";
import { createChip, createPostText, createPredictionDetails, createScoreBars, getColorClass } from "./prediction.js";
import { moveBy } from "./queue.js";
import { tab, workspace } from "./state.js";

const PREVIEW_CHARS = 400;

function createDecisionBadge({ label, is_threat, reviewer }, showsReviewer) {
  const parts = [`✓ ${formatLabel(label)}`, is_threat && getText("threat"), showsReviewer && formatReviewer(reviewer)];
  return createElement("span", { className: `decision ${getColorClass(label)}` }, parts.filter(Boolean).join(" · "));
}

export function createPreview(card, onclick) {
  const decision = getOwnDecision(card) ?? card.decisions.at(-1);
  const badge = decision ? createDecisionBadge(decision, false) : card.prediction && createChip(card.prediction.label);
  const className = `preview ${decision ? "decided" : ""} ${isBlurred(card) ? "blurred" : ""}`;
  return createElement("li", { className, onclick }, badge, createPostText(card.text.slice(0, PREVIEW_CHARS)));
}

function createSourceLine(copy) {
  const parts = [
    copy.author,
    copy.forwarded_from && getText("forwarded from {source}", { source: copy.forwarded_from }),
    copy.date.replace(/(?<=\d)T(?=\d)/, " "),
    copy.source_id ? `id ${copy.source_id}` : copy.source_row && getText("row {row}", { row: `${copy.source_row}` }),
  ];
  return createElement(
    "p",
    { className: "source quiet" },
    copy.is_new && createElement("span", { className: "chip hate" }, getText("new")),
    createElement("b", {}, copy.chat || copy.source),
    parts.filter(Boolean).map((part) => createElement("bdi", {}, part)),
    createExternalLink(copy.url, getText("Open the original")),
  );
}

const createQuote = (title, text) => createElement("blockquote", {}, createNote(title), text && createPostText(text));

function createContext({ reply_to: parent, earlier_version: earlier }) {
  const quotes = [];
  if (parent?.text == null) {
    if (parent) quotes.push(createQuote(getText("Replies to message {id}, which is in no upload.", parent)));
  } else {
    quotes.push(createQuote([getText("In reply to"), parent.author].join(" "), parent.text));
  }
  if (earlier) {
    const values = { reviewer: formatReviewer(earlier.reviewer), label: formatLabel(earlier.label) };
    quotes.push(
      createQuote(getText("Edited. {reviewer} chose {label} for the earlier version:", values), earlier.text),
    );
  }
  return quotes;
}

let lastExplanation = Promise.resolve();

/** The post is shown without waiting for its highlights, and stays if they fail. */
function createHighlightedText(card) {
  const label = card.prediction?.label;
  const element = createPostText(card.text, label, card.words);
  const addHighlights = async () => {
    if (!element.isConnected) return;
    if (!card.words) {
      const prediction = await explainPost(card.text);
      card.words = prediction.label === label ? prediction.words : []; // another model may have scored it
    }
    element.replaceChildren(...createPostText(card.text, label, card.words).childNodes);
  };
  // One request at a time, so that a decision never waits for one of the browser's few connections.
  if (label && !card.words) lastExplanation = lastExplanation.then(addHighlights).catch(console.warn);
  return element;
}

function createMatches({ groups = [], watchlist_matches: terms = [] }) {
  const parts = [
    groups.length && getText("Groups named: {groups}", { groups: groups.map(formatGroup).join(", ") }),
    terms.length && getText("Watchlist: {terms}", { terms: terms.join(", ") }),
  ].filter(Boolean);
  return parts.length && createElement("p", { className: "quiet matches" }, parts.join(" · "));
}

function createList(card, title, items, isPartial) {
  const showAll = createButton("link", () => completeCard(card), getText("Show all"));
  return createElement(
    "div",
    { className: "related" },
    createElement("h2", {}, title, isPartial && !card.isComplete && showAll),
    createElement(
      "ul",
      { tabIndex: 0, ariaLabel: title },
      items.map((item) => createElement("li", {}, item)),
    ),
  );
}

function createRelatedLists(card) {
  const { copies, copy_count, similar = [], similar_count } = card;
  const createSimilarItem = (other) => [
    other.is_decided && createDecisionBadge({ label: other.label ?? "disputed" }, false),
    createPostText(other.is_cut ? `${other.text}…` : other.text),
    createNote(other.chat),
  ];
  const copiesTitle = getText("Copies: {count}. One decision covers them all.", { count: copy_count });
  const similarTitle = getText("Near-duplicates: {count}", { count: similar_count });
  return [
    copy_count > 1 && createList(card, copiesTitle, copies.map(createSourceLine), copies.length < copy_count),
    similar.length && createList(card, similarTitle, similar.map(createSimilarItem), similar.length < similar_count),
  ];
}

function createToggle(className, key, text, isPressed, onclick) {
  const button = createButton(`toggle ${className}`, onclick, createKeyHint(key), text);
  return Object.assign(button, { ariaPressed: Boolean(isPressed) });
}

function createChoices(card) {
  const decision = getOwnDecision(card);
  const labelButtons = workspace.classes.map((label, index) => {
    const decideOnce = (event) => event.detail < 2 && decideCard(card, label); // a double click is one decision
    const keyHint = index < 9 && createKeyHint(`${index + 1}`);
    const button = createButton(`choice ${getColorClass(label)}`, decideOnce, keyHint, formatLabel(label));
    return Object.assign(button, { ariaPressed: label === decision?.label });
  });
  return createElement(
    "div",
    { className: "choices" },
    createElement("div", { className: "labels" }, labelButtons),
    createToggle("threat", "T", getText("Mark as a threat"), isMarkedAsThreat(card), () => toggleThreat(card)),
    card.similar?.some((other) => !other.is_decided) &&
      createToggle("custom", "D", getText("Include near-duplicates"), card.includesSimilar, () => toggleSimilar(card)),
    decision && createButton("link", () => decideCard(card, null), getText("Clear")),
    createButton("link skip", () => moveBy(1), getText("Skip")),
  );
}

export function createCard(card) {
  const { prediction, copies, decisions } = card;
  const revealCard = () => updateCard(card, { isRevealed: true });
  const isPending = card.isThreat && !getOwnDecision(card);
  return createElement(
    "article",
    {
      className: `current panel stack ${isBlurred(card) ? "blurred" : ""}`,
      tabIndex: -1,
      ariaLabel: getText("Current post"),
    },
    createElement(
      "div",
      { className: "row" },
      prediction && [createChip(prediction.label), createPredictionDetails(prediction)],
      decisions.map((decision) => createDecisionBadge(decision, true)),
      copies.length && createSourceLine(copies[0]),
    ),
    createContext(card),
    createElement(
      "div",
      { className: "post", onclick: isBlurred(card) ? revealCard : null },
      createHighlightedText(card),
    ),
    isBlurred(card) && createButton("plain reveal", revealCard, createKeyHint("Space"), getText("Show the post")),
    createMatches(card),
    prediction?.label && createScoreBars(prediction),
    createChoices(card),
    isPending && createNote(getText("The mark is saved with the label that you choose.")),
    card.isLost &&
      tab.queue !== "decided" &&
      createNote(getText("Another reviewer has this post open, or has decided it.")),
    createRelatedLists(card),
  );
}
