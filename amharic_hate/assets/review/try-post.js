// The view that scores a typed post.
import { explainPost } from "./api.js";
import { createElement, createNote, getElement, setChildren } from "./dom.js";
import { formatLabel, getText } from "./i18n.js";
import { reportErrors } from "./messages.js";
import { createChip, createPostText, createPredictionDetails, createScoreBars } from "./prediction.js";
import { tab } from "./state.js";

const TYPING_DELAY_MS = 250;
const input = getElement("typed");

export const scoreTypedPost = reportErrors(async () => {
  const text = input.value;
  setChildren(getElement("prediction"));
  if (!text.trim()) return;
  const prediction = await explainPost(text);
  if (text !== input.value) return;
  const { label, words } = prediction;
  setChildren(
    getElement("prediction"),
    createElement("div", { className: "row" }, createChip(label), createPredictionDetails(prediction)),
    label && [
      createPostText(text, label, words),
      createScoreBars(prediction),
      createNote(getText("The marked words weighed most toward “{label}”.", { label: formatLabel(label) })),
    ],
  );
});

let typingTimer;
input.value = tab.typedText;
input.oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(scoreTypedPost, TYPING_DELAY_MS);
  tab.typedText = input.value;
};
