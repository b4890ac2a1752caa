// The open queue: its cards, the position in it and its leases. Nothing here touches the DOM.
import { refreshWorkspace, requestJson } from "./api.js";
import { clearError, showError } from "./messages.js";
import { emitEvent, tab, workspace } from "./state.js";

export const UPCOMING_COUNT = 8;
const RENEWAL_INTERVAL_MS = 30_000;
const IDLE_TIMEOUT_MS = 600_000; // after this, an unattended tab lets its leases expire

/**
 * `index` is `cards.length` at the end of the queue. `summary` is the last response of review/leases.
 * Besides the server's fields, a card may have isDone, isLost, isRevealed, isThreat, includesSimilar and words.
 */
export const queue = { cards: [], index: 0, summary: null, isSynchronized: false, pendingCount: 0 };
export const getCurrentCard = () => queue.cards[queue.index];
export const isBusy = () => queue.pendingCount > 0;
export const getQueueRequest = () => ({ reviewer: tab.reviewer, queue: tab.queue, filters: tab.filters });

let lastOperation = Promise.resolve();
let lastRenewal = Promise.resolve();
let lastActivityTime = Date.now();

/** Run `operation` after the earlier ones. Until it ends, input for the card is ignored. */
export function runExclusively(operation) {
  queue.pendingCount += 1;
  emitEvent("queue");
  lastOperation = lastOperation.then(async () => {
    try {
      await operation();
    } catch (error) {
      showError(error.message);
    } finally {
      queue.pendingCount -= 1;
      emitEvent("queue");
    }
  });
  return lastOperation;
}

const requestLeases = (request, upcomingCards, excludedCards) =>
  requestJson("leases", {
    json: {
      ...request,
      client_id: tab.clientId,
      upcoming_ids: upcomingCards.map((card) => card.id),
      excluded_ids: excludedCards.map((card) => card.id),
    },
  });

/** Replace the cards. On failure, the queue and the filters stay as they were. */
export async function loadQueue(name, filters, firstCards = []) {
  await lastRenewal; // a late renewal would replace the new leases
  const summary = await requestLeases({ reviewer: tab.reviewer, queue: name, filters }, firstCards, []);
  Object.assign(tab, { queue: name, filters });
  Object.assign(queue, { cards: [...firstCards, ...summary.cards], index: 0, summary, isSynchronized: true });
}

/** Open a queue from its start. `getFilters` receives the filters that are applied by then. */
export const openQueue = (name, getFilters = (filters) => filters) =>
  runExclusively(async () => {
    await loadQueue(name ?? tab.queue, getFilters(tab.filters));
    clearError();
  });

/** Open the threats if there are any, or else the first other queue that has posts, without filters. */
export const openFirstQueue = () =>
  runExclusively(async () => {
    await loadQueue("threats", {});
    const { counts } = queue.summary;
    const name = ["threats", "worst", "unjudged", "copies", "decided"].find((other) => counts[other]) ?? "worst";
    if (name !== "threats") await loadQueue(name, {});
  });

export function moveTo(index) {
  queue.index = Math.max(0, Math.min(index, queue.cards.length));
  queue.isSynchronized = false;
  emitEvent("queue");
  renewLeases();
}

export function moveBy(offset) {
  if (!isBusy()) moveTo(queue.index + offset);
}

/** Drop the cards after the current one whose ids are in `textIds`. The card on screen is never replaced. */
export function dropUpcomingCards(textIds) {
  const isKept = (card, index) => index <= queue.index || card.isDone || !textIds.includes(card.id);
  queue.cards.splice(0, Infinity, ...queue.cards.filter(isKept));
}

let isRenewalQueued = false;

/** Renew the leases and fetch more cards, in the background and one request at a time. */
export function renewLeases() {
  if (isRenewalQueued || !queue.summary) return;
  isRenewalQueued = true;
  lastRenewal = lastRenewal.then(async () => {
    isRenewalQueued = false;
    const { cards, index } = queue;
    const upcomingCards = cards
      .slice(index)
      .filter((card) => !card.isDone)
      .slice(0, UPCOMING_COUNT + 1);
    const excludedCards = cards.filter((card) => !upcomingCards.includes(card));
    try {
      const summary = await requestLeases(getQueueRequest(), upcomingCards, excludedCards);
      if (cards === queue.cards) applyRenewal(summary, upcomingCards);
      if (summary.version !== workspace.version) await refreshWorkspace();
    } catch (error) {
      // With a card on screen, the next action reports the failure.
      if (!getCurrentCard()) showError(error.message, renewLeases);
    }
  });
}

function applyRenewal(summary, renewedCards) {
  // While an action is pending, its own effect may be the reason why a card has left the queue.
  for (const card of isBusy() ? [] : renewedCards) card.isLost = !card.isDone && summary.lost_ids.includes(card.id);
  dropUpcomingCards(summary.lost_ids);
  queue.cards.push(...summary.cards);
  Object.assign(queue, { summary, isSynchronized: !isRenewalQueued });
  emitEvent("queue");
}

export function releaseLeases() {
  if (!queue.summary) return;
  requestJson(`leases/${tab.clientId}`, { method: "DELETE", keepalive: true }).catch(console.warn);
}

function recordActivity() {
  const wasIdle = Date.now() - lastActivityTime > IDLE_TIMEOUT_MS;
  lastActivityTime = Date.now();
  if (wasIdle && tab.view === "review") renewLeases();
}

for (const type of ["keydown", "pointerdown", "pointermove"]) addEventListener(type, recordActivity);
addEventListener("pagehide", releaseLeases);
setInterval(() => {
  if (tab.token && tab.view === "review" && Date.now() - lastActivityTime < IDLE_TIMEOUT_MS) renewLeases();
}, RENEWAL_INTERVAL_MS);
