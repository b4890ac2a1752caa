// Switching between the three views and the sign-in form.
import { getElement } from "./dom.js";
import { refreshOverview } from "./overview.js";
import { focusCard } from "./queue-view.js";
import { releaseLeases, renewLeases } from "./queue.js";
import { tab } from "./state.js";
import { scoreTypedPost } from "./try-post.js";

const viewButtons = [...getElement("views").children];

/** Show the view `name`, or only the sign-in form if it is null. */
export function showView(name) {
  getElement("sign-in").hidden = name !== null;
  for (const id of ["views", "actions", "reviewer"]) getElement(id).hidden = name === null;
  for (const button of viewButtons) {
    button.ariaPressed = button.dataset.view === name;
    getElement(`${button.dataset.view}-view`).hidden = button.dataset.view !== name;
  }
  if (name === null) return;
  tab.view = name;
  if (name === "review") {
    renewLeases();
    focusCard();
    return;
  }
  releaseLeases();
  if (name === "overview") return refreshOverview();
  getElement("typed").focus();
  scoreTypedPost();
}

for (const button of viewButtons) button.onclick = () => showView(button.dataset.view);
