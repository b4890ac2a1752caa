// The entry point: signing in, the language and the export button.
import { downloadFile, refreshWorkspace } from "./api.js";
import { getElement } from "./dom.js";
import { getText, translateDocument } from "./i18n.js";
import "./keyboard.js";
import { reportErrors, showError } from "./messages.js";
import { openFirstQueue, openQueue, queue } from "./queue.js";
import { addListener, emitEvent, preferences, tab, workspace } from "./state.js";
import "./totals.js";
import "./uploads.js";
import { showView } from "./views.js";

const TOKEN_PATTERN = /^[!-~]+$/; // a header can hold nothing else

function showSignIn(message = "") {
  const wasHidden = getElement("sign-in").hidden;
  getElement("token-field").hidden = getElement("token").disabled = Boolean(tab.token);
  getElement("sign-in-error").textContent = message;
  if (!wasHidden) return;
  getElement("name").value = tab.reviewer;
  showView(null);
  // In the middle of a session the form itself takes the focus, so that keys meant for a post fill no field.
  getElement(queue.summary ? "sign-in" : tab.reviewer && !tab.token ? "token" : "name").focus();
}

function rejectToken() {
  if (!tab.token) return;
  tab.token = "";
  showSignIn(getText("That is not this server’s token. A generated token changes when the server restarts."));
}

/** Check the token, ask for whatever is missing, and open the last queue and view. */
async function startSession({ keepsCards = true } = {}) {
  if (!tab.token) return showSignIn();
  if (!TOKEN_PATTERN.test(tab.token)) return rejectToken();
  try {
    await refreshWorkspace();
  } catch (error) {
    if (error.status !== 401) showError(error.message, startSession);
    return;
  }
  if (!tab.reviewer) return showSignIn();
  getElement("reviewer").textContent = tab.reviewer;
  if (!queue.summary || !keepsCards) {
    const { upload } = tab.filters;
    const isUploadRemoved = upload && !workspace.uploads.some(({ id }) => `${id}` === upload);
    await (tab.queue && !isUploadRemoved ? openQueue() : openFirstQueue());
  }
  getElement("token").value = "";
  document.activeElement?.blur();
  showView(tab.view);
}

/** The server opens the page with the token in the URL's fragment. Move it out of the address bar. */
function readTokenFromUrl() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  tab.token = token;
  history.replaceState(null, "", location.pathname);
}

function applyLanguage() {
  translateDocument();
  const [lang, textContent] = preferences.language === "am" ? ["en", "English"] : ["am", "አማርኛ"];
  Object.assign(getElement("language"), { lang, textContent });
}

getElement("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const reviewer = getElement("name").value.trim().normalize();
  const isSameReviewer = reviewer === tab.reviewer;
  if (!isSameReviewer) tab.undoStack = [];
  tab.reviewer = preferences.reviewer = reviewer;
  // The whole printed address is accepted too. A blank entry must still count as a wrong token.
  if (!getElement("token").disabled) tab.token = getElement("token").value.split("#token=").at(-1).trim() || " ";
  if (reviewer) startSession({ keepsCards: isSameReviewer });
  else showSignIn(getText("Type your name."));
};
getElement("reviewer").onclick = () => showSignIn();
getElement("language").onclick = () => {
  preferences.language = preferences.language === "am" ? "en" : "am";
  getElement("save-status").textContent = "";
  applyLanguage();
  if (getElement("sign-in").hidden) {
    emitEvent("workspace");
    showView(tab.view);
  }
};
getElement("export").onclick = reportErrors(() => downloadFile("decisions.csv"));
addListener("unauthorized", rejectToken);
addEventListener("hashchange", () => {
  readTokenFromUrl();
  startSession();
});

applyLanguage();
readTokenFromUrl();
startSession();
