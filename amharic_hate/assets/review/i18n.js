// Translation. The English text is the key.
import { AMHARIC } from "./amharic.js";
import { preferences, workspace } from "./state.js";

const TRANSLATED_ATTRIBUTES = "//@aria-label | //@title";

/** Translate `text`, and fill its {placeholders} from `values`. */
export function getText(text, values = {}) {
  const template = preferences.language === "am" && Object.hasOwn(AMHARIC, text) ? AMHARIC[text] : text;
  return template.replace(/\{(\w+)\}/g, (placeholder, name) =>
    typeof values[name] === "number" ? formatNumber(values[name]) : (values[name] ?? placeholder),
  );
}

export const formatNumber = (value) => value.toLocaleString("en");
export const formatPercent = (proportion) => `${Math.round(100 * proportion)}%`;
export const formatLabel = (label) => (label ? getText(label) : getText("not judged"));
export const formatReviewer = (name) => name || getText("unnamed reviewer");
export const formatGroup = (key) =>
  preferences.language === "am" ? (workspace.groups[key] ?? key) : key[0].toUpperCase() + key.slice(1);

// Collected before any user's text is in the document.
const matches = document.evaluate(
  `//text()[normalize-space()] | ${TRANSLATED_ATTRIBUTES}`,
  document,
  null,
  XPathResult.ORDERED_NODE_SNAPSHOT_TYPE,
);
const staticTexts = Array.from({ length: matches.snapshotLength }, (_, index) => {
  const node = matches.snapshotItem(index);
  return { node, english: node.nodeValue };
});

/** Translate the text and the attributes of index.html. */
export function translateDocument() {
  document.documentElement.lang = preferences.language;
  for (const { node, english } of staticTexts) {
    node.nodeValue = english.replace(english.trim(), getText(english.trim()));
  }
}
