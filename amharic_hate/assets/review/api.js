// Requests to the server.
import { createElement } from "./dom.js";
import { getText } from "./i18n.js";
import { emitEvent, tab, workspace } from "./state.js";

const REQUEST_TIMEOUT_MS = 10_000;
const DOWNLOAD_TIMEOUT_MS = 120_000;

/** `status` is undefined if no response arrived. `code` and `choices` come from the server's error. */
export class RequestError extends Error {
  constructor(message, status, { code, choices } = {}) {
    super(message);
    Object.assign(this, { status, code, choices });
  }
}

/** Send a request to a review route, and return the response body as a Blob. */
async function requestBlob(path, { json, query = {}, timeoutMs = REQUEST_TIMEOUT_MS, ...options } = {}) {
  const headers = { Authorization: `Bearer ${tab.token}` };
  if (json) {
    headers["Content-Type"] = "application/json";
    options = { method: "POST", body: JSON.stringify(json), ...options };
  }
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  let response, body;
  try {
    const url = `review/${path}?${parameters}`.replace(/\?$/, "");
    response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) });
    body = await response.blob();
  } catch {
    throw new RequestError(getText("The server does not answer. Check that it is running, then retry."));
  }
  if (response.ok) return body;
  if (response.status === 401) {
    emitEvent("unauthorized");
    throw new RequestError(getText("Sign in again, then retry."), response.status);
  }
  const { error } = await new Response(body).json().catch(() => ({}));
  const message = error?.message ?? getText("The server answered {status}.", { status: response.status });
  throw new RequestError(message, response.status, error);
}

export const requestJson = async (path, options) => new Response(await requestBlob(path, options)).json();

export const requestText = async (path, options) =>
  (await requestBlob(path, { timeoutMs: DOWNLOAD_TIMEOUT_MS, ...options })).text();

export async function downloadFile(fileName, query) {
  const href = URL.createObjectURL(await requestBlob(fileName, { query, timeoutMs: DOWNLOAD_TIMEOUT_MS }));
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_TIMEOUT_MS);
}

/** Start a job, and return its result. `onProgress` receives the number of posts stored so far. */
export async function runJob(path, options, onProgress = () => {}) {
  const { job_id } = await requestJson(path, { method: "POST", ...options });
  for (;;) {
    const job = await requestJson(`jobs/${job_id}`, { timeoutMs: DOWNLOAD_TIMEOUT_MS });
    if (job.is_done) return job.result;
    onProgress(job.post_count);
  }
}

export const explainPost = (text) => requestJson("explanations", { json: { text } });

export async function refreshWorkspace() {
  Object.assign(workspace, await requestJson("workspace"));
  emitEvent("workspace");
}
