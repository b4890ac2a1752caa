// The model's totals for the filtered posts: by label, by target and over time.
import { requestJson } from "./api.js";
import { createButton, createElement, createNote, getElement, setChildren } from "./dom.js";
import { changeFilters, getListedUpload } from "./filters.js";
import { formatLabel, formatNumber, getText } from "./i18n.js";
import { createBar, getColorClass } from "./prediction.js";
import { queue } from "./queue.js";
import { addListener, preferences, tab, workspace } from "./state.js";

const DATE_CHARS_BY_UNIT = { year: 4, month: 7, week: 10, day: 10 };

const sumValues = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
const createHeading = (text) => createElement("h2", {}, text);

/** Filter by a label or a target, in a queue whose posts can have one. */
const showOnly = (changes) => changeFilters(changes, ["unjudged", "sample"].includes(tab.queue) ? "worst" : null);

function createTotal(name, count, totalCount, colorClass, onclick) {
  const cells = [createElement("span", {}, name), createElement("b", {}, formatNumber(count))];
  return createButton(`total ${colorClass}`, onclick, cells, createBar(count / (totalCount || 1)));
}

function createChart({ unit, periods }, labels) {
  const maxCount = Math.max(...periods.map((period) => sumValues(period.labels)));
  const formatPeriod = (period) => period.start.slice(0, DATE_CHARS_BY_UNIT[unit]);
  const columns = periods.map((period) => {
    const periodLabels = [...labels, ""].filter((label) => period.labels[label] > 0);
    const segments = periodLabels.map((label) => {
      const segment = createElement("span", { className: getColorClass(label) });
      segment.style.height = `${(100 * period.labels[label]) / maxCount}%`;
      return segment;
    });
    const counts = periodLabels.map((label) => `${formatNumber(period.labels[label])} ${formatLabel(label)}`);
    const title = `${formatPeriod(period)}: ${counts.join(", ") || 0}`;
    return createElement("div", { title, role: "img", ariaLabel: title }, segments);
  });
  const axisLabels = [periods[0], periods.at(-1)].map((period) => createElement("span", {}, formatPeriod(period)));
  return [
    createHeading(getText("By {unit}, up to {maxCount}", { unit: getText(unit), maxCount })),
    createElement("div", { className: "chart" }, columns),
    createElement("p", { className: "axis quiet" }, axisLabels),
  ];
}

function renderTotals(totals) {
  const labels = [...new Set([...workspace.classes, ...Object.keys(totals.labels).filter(Boolean)])];
  const targets = Object.entries(totals.targets).sort((first, second) => second[1] - first[1]);
  const createLabelTotal = (label, onclick) =>
    createTotal(formatLabel(label), totals.labels[label] ?? 0, totals.post_count, getColorClass(label), onclick);
  const notes = [
    ...(getListedUpload()?.notes ?? []),
    totals.empty_count && getText("Rows without text, which are in no queue: {empty_count}", totals),
    totals.undated_count && getText("Rows without an unambiguous date, left out of the chart: {undated_count}", totals),
  ];
  setChildren(
    getElement("totals-content"),
    createHeading(getText("By label")),
    labels.map((label) => createLabelTotal(label, () => showOnly({ label, target: "" }))),
    createLabelTotal("", () => changeFilters({ label: "", target: "" }, "unjudged")),
    targets.length && createHeading(getText("Hate by target")),
    targets.map(([target, count]) =>
      createTotal(getText(target), count, sumValues(totals.targets), "hate", () => showOnly({ target, label: "" })),
    ),
    totals.timeline && createChart(totals.timeline, labels),
    notes.filter(Boolean).map((note) => createNote(note)),
  );
}

let requestedSignature;

async function refreshTotals() {
  const { label, target, ...filters } = tab.filters;
  const signature = JSON.stringify([filters, workspace.version, preferences.language]);
  if (!queue.summary || signature === requestedSignature) return;
  requestedSignature = signature;
  const totals = await requestJson("totals", { json: filters }).catch(console.warn);
  if (signature !== requestedSignature) return;
  if (totals) return renderTotals(totals);
  requestedSignature = null;
  setChildren(getElement("totals-content"));
}

addListener("queue", refreshTotals);
addListener("workspace", refreshTotals);
