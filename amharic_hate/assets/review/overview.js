// The overview: the team's agreement, model adaptation and the monitoring report.
import { downloadFile, refreshWorkspace, requestJson, requestText, runJob } from "./api.js";
import { createElement, createNote, getElement, setChildren } from "./dom.js";
import { formatNumber, formatPercent, formatReviewer, getText } from "./i18n.js";
import { reportErrors, showNotice } from "./messages.js";
import { openQueue } from "./queue.js";
import { addListener, preferences, tab, workspace } from "./state.js";

const getReportQuery = () => ({ period: getElement("report-period").value });

function createTable(headings, rows) {
  const createRow = (tag, cells) =>
    createElement(
      "tr",
      {},
      cells.map((cell) => createElement(tag, {}, cell)),
    );
  return createElement(
    "table",
    {},
    createRow("th", headings),
    rows.map((row) => createRow("td", row)),
  );
}

async function refreshTeam() {
  const { decision_counts: counts, pairs } = await requestJson("team");
  const countRows = counts.map(([reviewer, count]) => [formatReviewer(reviewer), formatNumber(count)]);
  const pairRows = pairs.map(({ reviewers, post_count, agreed_count, kappa }) => [
    reviewers.join(", "),
    formatNumber(post_count),
    formatPercent(agreed_count / post_count),
    kappa?.toFixed(2) ?? "–",
  ]);
  setChildren(
    getElement("team"),
    counts.length && createTable([getText("Reviewer"), getText("Decisions")], countRows),
    pairs.length
      ? createTable([getText("Reviewers"), getText("Posts"), getText("Agreement"), getText("Cohen’s kappa")], pairRows)
      : createNote(getText("Agreement appears once two reviewers have labeled the same posts independently.")),
  );
}

let lastReportRequest;

async function refreshReport() {
  const [frame, status, downloads] = ["report-frame", "report-status", "report-downloads"].map(getElement);
  const query = (lastReportRequest = getReportQuery());
  frame.hidden = downloads.hidden = true;
  status.textContent = workspace.uploads.length ? getText("Building the report…") : getText("Start with an export");
  if (!workspace.uploads.length) return;
  try {
    await runJob("report", { query });
    const html = await requestText("report.html", { query });
    if (query !== lastReportRequest) return;
    // The frame's sandbox and its content security policy forbid scripts and requests.
    const root = frame.contentDocument.documentElement;
    root.innerHTML = html;
    for (const link of root.querySelectorAll("a[href^=http]"))
      Object.assign(link, { target: "_blank", rel: "noreferrer" });
    for (const post of preferences.isBlurred ? root.querySelectorAll(".post [lang=am], td.wrap [lang=am]") : []) {
      post.style.filter = "blur(6px)";
      post.addEventListener("click", () => (post.style.filter = ""));
    }
    frame.hidden = downloads.hidden = false;
    status.textContent = "";
    resizeReport();
  } catch (error) {
    status.textContent = error.message;
  }
}

function resizeReport() {
  const frame = getElement("report-frame");
  if (!frame.hidden) frame.style.height = `${frame.contentDocument.documentElement.offsetHeight + 24}px`;
}

export const refreshOverview = reportErrors(() => Promise.all([refreshTeam(), refreshReport()]));

function renderSettings() {
  const shareInput = getElement("double-review-share");
  if (shareInput !== document.activeElement) shareInput.value = Math.round(100 * workspace.double_review_share);
  getElement("model-status").textContent = workspace.adapted_model
    ? getText("Posts are scored by the adapted model in {adapted_model}.", workspace)
    : getText("Posts are scored by the model that the server was started with.");
}

/** Run the model job of `method`, and show its outcome. */
async function changeModel(method) {
  const [status, ...buttons] = ["adaptation", "adapt", "reset-model"].map(getElement);
  for (const button of buttons) button.disabled = true;
  status.textContent = getText("Working… Reviewers can carry on meanwhile.");
  try {
    const { summary = "", is_improved: isImproved = true, rescored_count: count } = await runJob("model", { method });
    const outcome = isImproved
      ? getText("Undecided posts rescored: {count}", { count })
      : getText("There is no gain, so the scores are unchanged.");
    status.textContent = `${summary}\n${outcome}`.trim();
    await refreshWorkspace();
    // A reviewer who has returned to the queue keeps the card on screen.
    if (tab.view !== "review") await Promise.all([openQueue(), refreshReport()]);
  } catch (error) {
    status.textContent = error.message;
  } finally {
    for (const button of buttons) button.disabled = false;
  }
}

getElement("adapt").onclick = () => changeModel("POST");
getElement("reset-model").onclick = () => changeModel("DELETE");
getElement("double-review").onsubmit = reportErrors(async (event) => {
  event.preventDefault();
  const share = getElement("double-review-share").value / 100;
  await requestJson("team", { method: "PUT", json: { double_review_share: share } });
  await refreshWorkspace();
  showNotice(getText("{share} of posts now go to two reviewers.", { share: formatPercent(share) }));
});
getElement("export-history").onclick = reportErrors(() => downloadFile("history.csv"));
getElement("report-period").onchange = refreshReport;
for (const button of getElement("report-downloads").children) {
  button.onclick = reportErrors(() => downloadFile(`report.${button.dataset.suffix}`, getReportQuery()));
}
addEventListener("resize", resizeReport);
addListener("workspace", renderSettings);
