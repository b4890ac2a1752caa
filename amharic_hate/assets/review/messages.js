// Errors, notices and progress. They overlay the page, so that no button moves under a finger.
import { getElement } from "./dom.js";

function setMessage(name, text) {
  getElement(name).hidden = !text;
  getElement(`${name}-text`).textContent = text;
}

/** Show an error, with a button that calls `retry` if that is given. */
export function showError(message, retry) {
  setMessage("error", message);
  getElement("retry").hidden = !retry;
  getElement("retry").onclick = () => {
    clearError();
    retry();
  };
}

export const clearError = () => setMessage("error", "");
export const showNotice = (message) => setMessage("notice", message);

/** Show `message` until this is called with "". */
export function showProgress(message) {
  Object.assign(getElement("progress"), { hidden: !message, textContent: message });
}

/** Wrap an async event handler, so that its failure is shown instead of thrown. */
export function reportErrors(handler) {
  return async (...parameters) => {
    try {
      await handler(...parameters);
    } catch (error) {
      showError(error.message);
    }
  };
}

getElement("dismiss-error").onclick = clearError;
getElement("dismiss-notice").onclick = () => showNotice("");
