// Shows one stage at a time, and highlights the value, register or block that was clicked.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const menus = all("nav");
const picker = document.querySelector("select");
const TOKENS = new RegExp([
  /"(?:[^"\\]|\\.)*"|@[\w.$-]+/.source,
  /\b(access|flow|contract|linkage|hints|frame)(<(?:"(?:[^"\\]|\\.)*"|[^<>"]|<[^<>]*>)*>)/.source,
  /([%^][\w.$-]+|\.L\w+|\b(?:f?[ast]\d{1,2}|ra|sp|zero)\b)/.source,
].join("|"), "g");
let chosen = null;

function make(tag, ...content) {
  const node = document.createElement(tag);
  node.append(...content);
  return node;
}

// Done when a stage is first shown, which keeps the file small. Text only ever becomes text nodes.
function markUp(line) {
  const text = line.textContent;
  const parts = [];
  let done = 0;
  for (const { 0: token, 1: record, 2: fields, 3: name, index } of text.matchAll(TOKENS)) {
    const isProse = line.tagName === "LI" && /^\w/.test(token);
    if (isProse || (!name && !record)) continue;
    const node = name ? make("var", name) : make("span", record, make("span", fields));
    if (name) node.dataset.name = name;
    else Object.assign(node, { className: "facts", title: token });
    parts.push(text.slice(done, index), node);
    done = index + token.length;
  }
  line.replaceChildren(...parts, text.slice(done));
  line.classList.remove("code");
}

function highlight() {
  for (const node of all("section:not([hidden]) [data-name]")) node.classList.toggle("chosen", node.dataset.name === chosen);
}

function show() {
  const links = all("nav a");
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.classList.toggle("current", link === current);
  for (const menu of menus) menu.hidden = menu !== current.parentNode;
  for (const section of all("section")) section.hidden = `#${section.id}` !== current.hash;
  picker.selectedIndex = menus.indexOf(current.parentNode);
  all("section:not([hidden]) .code").forEach(markUp);
  document.querySelector("main").scrollTo(0, 0);
  current.scrollIntoView({ block: "nearest" });
  highlight();
}

picker.addEventListener("change", () => (location.hash = menus[picker.selectedIndex].firstChild.hash));
addEventListener("hashchange", show);
document.querySelector("main").addEventListener("click", ({ target }) => {
  const node = target.closest("[data-name]");
  if (!node) return void (target.closest("svg") && target.closest(".panes").classList.toggle("zoomed"));
  chosen = node.dataset.name === chosen ? null : node.dataset.name;
  highlight();
  if (node.closest("svg")) {
    const label = all("section:not([hidden]) pre :not(del) > var.chosen").find((each) => !each.previousSibling.textContent.trim());
    label?.scrollIntoView({ block: "center" });
  }
});
// The left and right arrows step through the passes that did something.
addEventListener("keydown", ({ key, target, altKey }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step || altKey || target === picker) return;
  const links = all("nav:not([hidden]) a").filter((link) => !link.matches(".idle:not(.current)"));
  links[links.findIndex((link) => link.matches(".current")) + step]?.click();
});
show();
