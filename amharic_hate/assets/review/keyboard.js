// Keyboard shortcuts, and where the focus goes after a click.
import { confirmLabel, decideCard, toggleSimilar, toggleThreat, undoLastAction, updateCard } from "./decisions.js";
import { getElement } from "./dom.js";
import { focusCard } from "./queue-view.js";
import { getCurrentCard, moveBy } from "./queue.js";
import { workspace } from "./state.js";

/**
 * Letters and the digit row go by `code`, so that they also work under an Amharic layout.
 * The keypad goes by `key`, because without NumLock its digits are navigation keys.
 */
function getAction({ code, key, repeat, target }) {
  if (key === "ArrowDown" || code === "KeyJ") return () => moveBy(1);
  if (key === "ArrowUp" || code === "KeyK") return () => moveBy(-1);
  if (repeat) return null; // a key that is held down must not decide unread posts
  if (code === "KeyU") return undoLastAction;
  const card = getCurrentCard();
  if (!card) return null;
  if (code === "KeyT") return () => toggleThreat(card);
  if (code === "KeyD") return () => toggleSimilar(card);
  const isOnControl = target.closest("button, summary, a");
  if (key === "Enter" && !isOnControl) return () => confirmLabel(card);
  if (code === "Space" && !isOnControl && target.closest(".blurred"))
    return () => updateCard(card, { isRevealed: true });
  const digit = code.startsWith("Numpad") ? key : /^Digit(\d)$/.exec(code)?.[1];
  const label = workspace.classes[Number(digit) - 1];
  return label && (() => decideCard(card, label));
}

let isUsingPointer = false;

addEventListener("keydown", (event) => {
  isUsingPointer = false;
  if (getElement("review-view").hidden || getElement("work").hidden) return;
  if (event.key === "Enter" && !event.isComposing && event.target.matches("#filters input")) {
    event.target.blur(); // applies the filter, and hands the keys back to the card
    return focusCard();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea, dialog")) return;
  const action = getAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// After a click, the next key is meant for the post. A control reached with Tab keeps the focus.
function returnFocusToCard(control) {
  if (!control || !isUsingPointer || getElement("review-view").hidden || control.closest("dialog")) return;
  control.blur();
  focusCard();
}

addEventListener("pointerdown", () => (isUsingPointer = true));
addEventListener("click", ({ target }) => returnFocusToCard(target.closest("button, summary, a, [type=checkbox]")));
addEventListener("change", ({ target }) => returnFocusToCard(target.closest("select")));
