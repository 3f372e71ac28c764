"use strict";
// The entries are already in the page, depth first. This draws their tree and shows one branch at a time.
const WINDOW = 1000; // entries on show at once, and rows added to the tree at once
const $ = (selector) => document.querySelector(selector);

const nodes = new Map();
for (const article of document.querySelectorAll("article")) {
  const parent = nodes.get(article.dataset.parent);
  const node = { article, parent, children: [], shown: !article.hidden };
  parent?.children.push(node);
  nodes.set(article.id, node);
}
const all = [...nodes.values()];
const roots = all.filter((node) => !node.parent);
for (const node of all) {
  node.forks = (node.parent?.children ?? roots).length > 1;
  node.depth = (node.parent?.depth ?? 0) + node.forks;
}

let branch = [], start = 0, end = 0;

function pathTo(node) {
  const path = [];
  for (; node; node = node.parent) path.push(node);
  return path.reverse();
}

function show(from, to) {
  [start, end] = [Math.max(from, 0), Math.min(to, branch.length)];
  const wanted = new Set(branch.slice(start, end));
  const active = new Set(branch);
  for (const node of all) {
    if (node.shown !== wanted.has(node)) node.article.hidden = !(node.shown = wanted.has(node));
    node.active = active.has(node);
    node.row?.classList.toggle("active", node.active);
  }
  for (const { article } of wanted) {
    const time = new Date(article.dataset.time);
    if (!isNaN(time)) article.dataset.when ??= time.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  offer($("#earlier"), start, "earlier");
  offer($("#later"), branch.length - end, "later");
}

function offer(button, count, word) {
  button.hidden = count === 0;
  button.textContent = `Show ${word} entries (${count.toLocaleString()} more)`;
}

function go(node) {
  if (!node.active) {
    let leaf = node;
    while (leaf.children.length) leaf = leaf.children.at(-1);
    branch = pathTo(leaf);
  }
  const place = branch.indexOf(node);
  if (!node.shown) show(place - WINDOW / 2, place + WINDOW / 2);
  $("#tree .current")?.classList.remove("current");
  node.row?.classList.add("current");
  node.article.scrollIntoView();
}

function caption({ article }) {
  const places = [".said :is(h1, h2, h3, p, li, th)", ".said", "summary"];
  const source = places.map((place) => article.querySelector(place)).find(Boolean) ?? article;
  return source.textContent.slice(0, 160).trim();
}

function rowOf(node) {
  const row = (node.row = document.createElement("a"));
  row.href = "#" + encodeURIComponent(node.article.id);
  row.className = node.article.className + (node.forks ? " forks" : "") + (node.active ? " active" : "");
  row.style.setProperty("--depth", Math.min(node.depth, 8));
  const label = node.article.querySelector("mark");
  if (label) row.append(label.cloneNode(true));
  row.append(caption(node) || "Tool calls");
  row.onclick = () => go(node);
  return row;
}

function isLandmark({ article, forks }) {
  return forks || article.matches(".user, .summary") || article.querySelector(".said, mark");
}

function drawTree() {
  const words = $("nav input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = ({ article }) => {
    const text = article.textContent.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const found = all.filter(words.length ? matches : isLandmark);
  const more = document.createElement("button");
  more.onclick = () => {
    more.after(...found.splice(-WINDOW).map(rowOf));
    offer(more, found.length, "earlier");
  };
  $("#tree").replaceChildren(more);
  more.onclick();
}

function followLink() {
  const node = nodes.get(decodeURIComponent(location.hash.slice(1)));
  if (node) go(node);
}

branch = pathTo(all.findLast((node) => node.shown));
show(branch.length - WINDOW, branch.length);
drawTree();
$("nav").hidden = $("#unfold").hidden = false;
$("nav input").oninput = drawTree;
$("#earlier").onclick = () => show(start - WINDOW, end);
$("#later").onclick = () => show(start, end + WINDOW);
$("#unfold").onclick = ({ target }) => {
  const open = target.classList.toggle("on");
  target.textContent = open ? "Fold all" : "Unfold all";
  for (const fold of document.querySelectorAll("article:not([hidden]) details")) fold.open = open;
};
addEventListener("hashchange", followLink);
followLink();
