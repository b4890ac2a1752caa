// Elements that show a post and its prediction.
import { createElement, createNote } from "./dom.js";
import { formatLabel, formatPercent, getText } from "./i18n.js";

const HATE_LABELS = ["hate", "ethnic-hate", "religious-hate"];

/** The CSS class that sets a label's color. */
export function getColorClass(label) {
  if (!label) return "unjudged";
  if (HATE_LABELS.includes(label)) return "hate";
  return ["offensive", "normal"].includes(label) ? label : "custom";
}

export const createChip = (label) =>
  createElement("span", { className: `chip ${getColorClass(label)}` }, formatLabel(label));

export function createBar(proportion) {
  const fill = createElement("span");
  fill.style.width = `${100 * proportion}%`;
  return createElement("span", { className: "bar" }, fill);
}

export function createScoreBars({ label: predictedLabel, scores, threat }) {
  const createRow = (className, name, score) =>
    createElement(
      "div",
      { className },
      createElement("span", {}, name),
      createElement("b", {}, formatPercent(score)),
      createBar(score),
    );
  const isOutscored = Object.values(scores).some((score) => score > scores[predictedLabel]);
  return createElement(
    "div",
    { className: "scores" },
    Object.entries(scores).map(([label, score]) => createRow(getColorClass(label), formatLabel(label), score)),
    threat != null && createRow("threat", getText("threat"), threat),
    isOutscored &&
      createNote(
        getText("The label is not the top score, because it allows for class sizes, threats and any threshold."),
      ),
  );
}

export function createPredictionDetails({ label, target, intensity, reason }) {
  const details = [
    reason && getText(reason),
    target && getText("target: {target}", { target: getText(target) }),
    intensity != null &&
      label !== "normal" &&
      getText("intensity {intensity} of 10", { intensity: intensity.toFixed(1) }),
  ];
  return createElement("span", { className: "quiet" }, details.filter(Boolean).join(" · "));
}

/** A post's text, with `words` highlighted by weight in the color of `label`. */
export function createPostText(text, label, words = []) {
  const codePoints = Array.from(text); // the unit of the server's offsets
  const maxWeight = Math.max(...words.map((word) => word.weight));
  const segments = [];
  let offset = 0;
  for (const word of [...words].sort((first, second) => first.start - second.start)) {
    const mark = createElement("mark", {}, codePoints.slice(word.start, word.end).join(""));
    mark.style.setProperty("--weight", word.weight / maxWeight);
    segments.push(codePoints.slice(offset, word.start).join(""), mark);
    offset = word.end;
  }
  const properties = { className: `text ${getColorClass(label)}`, lang: "am", translate: false };
  return createElement("p", properties, segments, codePoints.slice(offset).join(""));
}
