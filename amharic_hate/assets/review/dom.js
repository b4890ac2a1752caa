// DOM helpers. Strings only ever become text nodes, so a post cannot become markup.
export const getElement = (id) => document.getElementById(id);

/** Create an element with DOM `properties`. Arrays of children are flattened, and falsy children omitted. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  setChildren(element, ...children);
  return element;
}

export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

export const createButton = (className, onclick, ...children) =>
  createElement("button", { type: "button", className, onclick }, ...children);

export const createNote = (...children) => createElement("p", { className: "quiet" }, ...children);

export const createKeyHint = (key) => createElement("kbd", { ariaHidden: true }, key);

/** A link to a web address from an export, or null for any other scheme. */
export const createExternalLink = (href, text) =>
  /^https?:\/\//i.test(href) ? createElement("a", { href, target: "_blank", rel: "noreferrer" }, text) : null;
