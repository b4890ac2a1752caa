// The filter controls, the upload list and the progress bar.
import { createButton, createElement, getElement, setChildren } from "./dom.js";
import { formatGroup, formatLabel, getText } from "./i18n.js";
import { isBusy, openQueue, queue } from "./queue.js";
import { addListener, emitEvent, preferences, tab, workspace } from "./state.js";

const TYPING_DELAY_MS = 350;
const fields = getElement("filter-fields");
const controls = [...fields.elements, getElement("uploads")];

/** Reopen the queue with `changes` merged into the filters. An empty value removes its filter. */
export function changeFilters(changes, queueName = null) {
  const removeEmpty = (filters) => Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
  return openQueue(queueName, (filters) => removeEmpty({ ...filters, ...changes }));
}

/** The upload whose posts are listed, or undefined if those of several are. */
export function getListedUpload() {
  const { uploads } = workspace;
  return uploads.length === 1 ? uploads[0] : uploads.find(({ id }) => `${id}` === tab.filters.upload);
}

export function formatUploadName(upload) {
  const isAmbiguous = workspace.uploads.some((other) => other !== upload && other.name === upload.name);
  return isAmbiguous ? `${upload.name}, ${new Date(upload.added_at).toLocaleString()} (${upload.id})` : upload.name;
}

function renderOptions() {
  const setOptions = (select, allText, entries) => {
    const options = [["", allText], ...entries].map(([value, text]) => createElement("option", { value }, text));
    setChildren(select, options);
  };
  const uploads = workspace.uploads.map((upload) => [upload.id, formatUploadName(upload)]);
  setOptions(getElement("uploads"), getText("All uploads"), uploads);
  setOptions(
    fields.elements.chat,
    getText("All"),
    workspace.chats.map((chat) => [chat, chat]),
  );
  setOptions(
    fields.elements.group,
    getText("All"),
    Object.keys(workspace.groups).map((key) => [key, formatGroup(key)]),
  );
  renderFilters();
}

let renderedFilters;

function renderFilters() {
  const { filters } = tab;
  getElement("remove").disabled = isBusy();
  if (isBusy() || !queue.summary) return;
  // The controls show the filters that are applied, also after a change has failed.
  for (const control of controls) {
    const isBeingEdited = control.tagName === "INPUT" && control === document.activeElement;
    if (!isBeingEdited) control.value = filters[control.name] ?? "";
  }
  const isSample = tab.queue === "sample"; // a filtered sample would bias the estimate
  getElement("filters").hidden = getElement("active-filters").hidden = getElement("uploads").disabled = isSample;
  getElement("remove").hidden = isSample || !getListedUpload();
  getElement("filter-count").textContent = [...fields.elements].filter(({ name }) => filters[name]).length || "";

  const { decided_count: decidedCount, text_count: textCount } = queue.summary;
  getElement("decided-count").textContent = getText("{decidedCount} of {textCount} distinct posts decided", {
    decidedCount,
    textCount,
  });
  Object.assign(getElement("decided-bar"), { max: textCount || 1, value: decidedCount });

  const signature = JSON.stringify([filters, preferences.language]);
  if (signature === renderedFilters) return;
  renderedFilters = signature;
  const createChip = (name) =>
    filters[name] &&
    createButton(
      "plain",
      () => changeFilters({ [name]: "" }),
      getText("Only {value} ✕", { value: formatLabel(filters[name]) }),
    );
  const clearButton = createButton("link", () => openQueue(null, () => ({})), getText("Clear the filters"));
  setChildren(
    getElement("active-filters"),
    ["label", "target"].map(createChip),
    Object.keys(filters).length && clearButton,
  );
}

let typingTimer;

for (const control of controls) {
  const applyFilter = () => {
    clearTimeout(typingTimer);
    const isChanged = isBusy() || control.value !== (tab.filters[control.name] ?? "");
    if (isChanged && control.checkValidity()) changeFilters({ [control.name]: control.value });
  };
  control.onchange = applyFilter;
  if (control.type !== "search") continue;
  control.oninput = () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(applyFilter, TYPING_DELAY_MS);
  };
  addEventListener("pagehide", () => {
    if (control.value && control === document.activeElement) tab.filters = { ...tab.filters, text: control.value };
  });
}

getElement("filters").open = matchMedia("(min-width: 821px)").matches;
getElement("blur").checked = preferences.isBlurred;
getElement("blur").onchange = ({ target }) => {
  preferences.isBlurred = target.checked;
  emitEvent("queue");
};
addListener("workspace", renderOptions);
addListener("queue", renderFilters);
