// The actions on the current card. A decision always names the card that was on screen.
import { requestJson } from "./api.js";
import { getElement } from "./dom.js";
import { formatLabel, formatReviewer, getText } from "./i18n.js";
import { clearError, showError, showNotice } from "./messages.js";
import {
  dropUpcomingCards,
  getCurrentCard,
  getQueueRequest,
  isBusy,
  loadQueue,
  moveTo,
  queue,
  runExclusively,
} from "./queue.js";
import { createRandomId, emitEvent, preferences, tab, workspace } from "./state.js";

const INPUT_COOLDOWN_MS = 700;
const MAX_UNDO_COUNT = 200;
const QUEUES_OF_DECIDED_POSTS = ["copies", "disagreements", "decided"];

// Not stored, because a duplicated tab inherits the storage and would repeat these action ids.
const sessionId = createRandomId();
let lastSequence = 0;
let hasIgnoredInput = false;

const showSaveStatus = (text) => (getElement("save-status").textContent = text);

export const isBlurred = (card) => preferences.isBlurred && !card.isRevealed;

/** The reviewer's own decision on `card`. A decision without a name belongs to everyone. */
export const getOwnDecision = (card) => card.decisions.find(({ reviewer }) => !reviewer || reviewer === tab.reviewer);

export const isMarkedAsThreat = (card) => card.isThreat ?? card.decisions.some((decision) => decision.is_threat);

/** Change the current card's local fields, unless an action is pending. */
export function updateCard(card, fields) {
  if (isBusy() || card !== getCurrentCard()) return;
  Object.assign(card, fields);
  emitEvent("queue");
}

/** Save `label` for `card`, or clear the reviewer's decision if it is null. */
export function decideCard(card, label, { advances = label !== null } = {}) {
  if (isBusy()) hasIgnoredInput = true;
  if (isBusy() || card !== getCurrentCard()) return;
  if (isBlurred(card)) return updateCard(card, { isRevealed: true }); // nobody has read it yet
  const request = {
    ...getQueueRequest(),
    session_id: sessionId,
    text_id: card.id,
    label,
    is_threat: label !== null && isMarkedAsThreat(card),
    similar_ids: card.includesSimilar ? card.similar.map(({ id }) => id) : [],
    post_id: card.copies[0]?.id,
    sample_id: card.sample_id,
    seen_decision_id: Math.max(0, ...card.decisions.map(({ id }) => id)),
    seen_upload_sequence: card.upload_sequence,
  };
  // Repeating a request that failed reuses its sequence number, so the server stores it at most once.
  const signature = JSON.stringify(request);
  if (card.failedAction?.signature !== signature) card.failedAction = { signature, sequence: ++lastSequence };
  const { sequence } = card.failedAction;
  runAction(async () => {
    showSaveStatus(getText("Saving…"));
    const response = await requestJson("decisions", { json: { ...request, sequence } }).catch((error) => {
      showSaveStatus(getText("Not saved."));
      showError(`${getText("Not saved.")} ${error.message}`, () => decideCard(card, label, { advances }));
    });
    if (response) applyDecision(card, { ...request, sequence }, response, advances);
  });
}

function runAction(action) {
  hasIgnoredInput = false;
  clearError();
  runExclusively(async () => {
    await action();
    // Someone who repeats a key or a tap during a slow save has not yet seen the next card.
    while (hasIgnoredInput) {
      hasIgnoredInput = false;
      await new Promise((resolve) => setTimeout(resolve, INPUT_COOLDOWN_MS));
    }
  });
}

function applyDecision(card, request, { cards, text_ids }, advances) {
  const { reviewer, queue: name, filters, session_id, sequence, label } = request;
  const { isRevealed, words } = card;
  const isDone = label !== null || QUEUES_OF_DECIDED_POSTS.includes(name);
  const savedCard = { ...(cards[0] ?? card), isRevealed, words, isDone, failedAction: null };
  queue.cards[queue.index] = savedCard;
  dropUpcomingCards(text_ids);
  tab.undoStack = [...tab.undoStack, { reviewer, queue: name, filters, session_id, sequence }].slice(-MAX_UNDO_COUNT);
  workspace.has_decisions = true;

  const values = { label: formatLabel(label), count: text_ids.length };
  if (!label) showSaveStatus(getText("Your decision is cleared."));
  else if (text_ids.length > 1) showSaveStatus(getText("Saved as {label}, for {count} posts.", values));
  else showSaveStatus(getText("Saved as {label}.", values));
  const conflict = label && savedCard.decisions.find((decision) => decision.label !== label);
  if (conflict) {
    const other = { reviewer: formatReviewer(conflict.reviewer), label: formatLabel(conflict.label) };
    showNotice(getText("{reviewer} chose {label} for that post. Both decisions are kept, under Disagreements.", other));
  }
  moveTo(queue.index + (advances ? 1 : 0));
}

/** Save the label that the card shows: the decided one, or else the prediction. */
export function confirmLabel(card) {
  const labels = new Set(card.decisions.map(({ label }) => label));
  const label = labels.size ? labels.size === 1 && [...labels][0] : card.prediction?.label;
  if (workspace.classes.includes(label)) decideCard(card, label);
  else updateCard(card, { isRevealed: true });
}

/** Toggle the threat mark. It is saved with the label, or at once if the reviewer has already decided. */
export function toggleThreat(card) {
  if (isBusy()) return;
  updateCard(card, { isThreat: !isMarkedAsThreat(card) });
  const decision = getOwnDecision(card);
  if (decision && tab.queue !== "disagreements") decideCard(card, decision.label, { advances: false });
}

/** Fetch all copies and near-duplicates of `card`, then set `fields`. */
export function completeCard(card, fields = {}) {
  if (isBusy()) return;
  runExclusively(async () => {
    if (!card.isComplete) {
      const { cards } = await requestJson("cards", { json: { ...getQueueRequest(), text_id: card.id } });
      const { copies, copy_count, similar, similar_count } = cards[0] ?? card;
      Object.assign(card, { copies, copy_count, similar, similar_count, isComplete: true });
    }
    Object.assign(card, fields);
  });
}

export function toggleSimilar(card) {
  if (card.similar?.some((other) => !other.is_decided)) completeCard(card, { includesSimilar: !card.includesSimilar });
}

/** Undo this tab's last action, and open its card in the queue where it was made. */
export function undoLastAction() {
  const action = tab.undoStack.at(-1);
  if (isBusy() || !action) return;
  runAction(async () => {
    showSaveStatus(getText("Saving…"));
    const response = await requestJson("undo", { json: action }).catch((error) => {
      showSaveStatus(getText("Not saved."));
      if (error.status === 404) tab.undoStack = []; // the server now has another database
      throw error;
    });
    await reopenCard(action, response.cards);
    tab.undoStack = tab.undoStack.slice(0, -1);
    showSaveStatus(getText("Undone."));
  });
}

async function reopenCard({ queue: name, filters }, cards) {
  const isSameQueue = name === tab.queue && JSON.stringify(filters) === JSON.stringify(tab.filters);
  const index = isSameQueue ? queue.cards.findIndex(({ id }) => id === cards[0]?.id) : -1;
  if (index < 0) return loadQueue(name, filters, cards);
  queue.cards[index] = { ...cards[0], isDone: Boolean(getOwnDecision(cards[0])) };
  moveTo(index);
}
