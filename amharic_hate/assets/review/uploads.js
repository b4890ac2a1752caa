// Adding and removing uploads.
import { refreshWorkspace, runJob } from "./api.js";
import { createElement, getElement, setChildren } from "./dom.js";
import { formatUploadName, getListedUpload } from "./filters.js";
import { getText } from "./i18n.js";
import { clearError, reportErrors, showError, showNotice, showProgress } from "./messages.js";
import { getCurrentCard, loadQueue, openFirstQueue, renewLeases, runExclusively } from "./queue.js";
import { tab, workspace } from "./state.js";
import { showView } from "./views.js";

const BASE_TIMEOUT_MS = 60_000;
const MIN_BYTES_PER_MS = 8;
const READER_OPTIONS = ["sheet", "text_column"]; // also the codes of the errors that ask for them

/** Ask for the value of the reader's `option`. Resolves to null if the user skips the file. */
function askForChoice(fileName, option, choices) {
  const dialog = getElement("choice-dialog");
  getElement("choice-title").textContent = fileName;
  getElement("choice-label").textContent =
    option === "sheet" ? getText("The sheet with the posts") : getText("The column with the posts");
  setChildren(
    getElement("choice"),
    choices.map((value) => createElement("option", { value }, value)),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? getElement("choice").value : null);
  });
}

/** Upload one file, asking for a sheet or a column if necessary. Resolves to null if it is skipped. */
async function uploadFile(file, options = {}) {
  if (file.size > workspace.max_upload_bytes) {
    throw new Error(
      getText("The limit is {size} MB; upload it in parts.", { size: workspace.max_upload_bytes / 2 ** 20 }),
    );
  }
  const { name } = file;
  showProgress(getText("Reading {name}…", { name }));
  const request = {
    body: file,
    query: { name, ...options },
    timeoutMs: BASE_TIMEOUT_MS + Math.ceil(file.size / MIN_BYTES_PER_MS),
  };
  try {
    return await runJob("uploads", request, (count) => {
      if (count) showProgress(getText("Reading {name}: {count} posts scored…", { name, count }));
    });
  } catch (error) {
    const option = error.code;
    if (!READER_OPTIONS.includes(option) || !error.choices || option in options) throw error;
    showProgress("");
    const choice = await askForChoice(name, option, error.choices);
    return choice === null ? null : uploadFile(file, { ...options, [option]: choice });
  }
}

async function uploadFiles(files) {
  const [cardAtStart, errors, notes] = [getCurrentCard(), [], []];
  let postCount = 0;
  clearError();
  showNotice("");
  for (const file of files) {
    try {
      const result = await uploadFile(file);
      postCount += result?.post_count ?? 0;
      notes.push(...(result?.notes ?? []));
    } catch (error) {
      errors.push(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`);
    }
  }
  try {
    if (!postCount) return;
    await refreshWorkspace();
    // A reviewer who has kept working keeps the card on screen.
    if (getCurrentCard() && getCurrentCard() !== cardAtStart) {
      notes.unshift(getText("Posts added: {postCount}", { postCount }));
      renewLeases();
    } else {
      await openFirstQueue();
      showView("review");
    }
    showNotice(notes.join("\n"));
  } finally {
    showProgress("");
    if (errors.length) showError(errors.join("\n"));
  }
}

let lastUpload = Promise.resolve();

function queueFiles(fileList) {
  const files = [...fileList];
  if (!getElement("actions").hidden) lastUpload = lastUpload.then(reportErrors(() => uploadFiles(files)));
}

function removeListedUpload() {
  const upload = getListedUpload();
  const name = formatUploadName(upload);
  if (!confirm(getText("Remove the posts of {name}? Decided posts are kept, under Decided.", { name }))) return;
  runExclusively(async () => {
    showProgress(getText("Removing {name}…", { name }));
    await runJob(`uploads/${upload.id}`, { method: "DELETE" }).finally(() => showProgress(""));
    await refreshWorkspace();
    await loadQueue(workspace.uploads.length ? tab.queue : "decided", {});
  });
}

getElement("upload").onclick = getElement("choose").onclick = () => getElement("file").click();
getElement("file").onchange = ({ target }) => {
  queueFiles(target.files);
  target.value = "";
};
getElement("remove").onclick = removeListedUpload;
addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const hasDirectory = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (hasDirectory) showError(getText("A folder cannot be uploaded. Compress it into a zip, or choose its files."));
  else queueFiles(event.dataTransfer.files);
});
