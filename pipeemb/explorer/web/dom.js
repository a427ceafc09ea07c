// Building the page. Text only ever becomes text nodes, so markup in a name stays text.

export const byId = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const fill = (holder, ...children) => holder.replaceChildren(...children.flat().filter(Boolean));

export const button = (text, onclick, properties = {}) =>
  el("button", { type: "button", onclick, ...properties }, text);

// To the top of the left column. On a phone the page itself scrolls, and only if the element is out of sight.
export function bringIntoView(element) {
  if (element.hidden) return;
  const [{ top }, column] = [element.getBoundingClientRect(), byId("left")];
  const isTyping = document.activeElement?.closest("header");
  if (column.offsetHeight) column.scrollTop = element.offsetTop - byId("chosen").offsetHeight;
  else if (
    !isTyping &&
    byId("drawer").hidden &&
    (top < byId("stage").offsetHeight || top > innerHeight - 120)
  )
    element.scrollIntoView();
}

export const part = (id, title, ...children) => el("section", { id }, el("h3", {}, title), ...children);

export function swatch(colour) {
  const element = el("i", { className: "swatch" });
  element.style.background = colour;
  return element;
}

// A word too long for a narrow column may break after a joint such as `:` or `_`, and nowhere else.
export function breakable(text) {
  const LONG = 20;
  const broken = (words, joint) => words.flatMap((word) => (word.length > LONG ? word.split(joint) : [word]));
  const pieces = [/(?<= )/, /(?<=[:=(/]|\D\.)/, /(?<=_)(?!_)/].reduce(broken, [text]);
  return pieces.flatMap((piece, at) => (at && !pieces[at - 1].endsWith(" ") ? [el("wbr"), piece] : [piece]));
}

export function grid(heads, rows, className = "") {
  const cellOf = (tag) => (cell) => el(tag, {}, typeof cell === "string" ? breakable(cell) : cell);
  const body = rows.map((cells) => el("tr", {}, cells.map(cellOf("td"))));
  const table = el(
    "table",
    { className },
    el("thead", {}, el("tr", {}, heads.map(cellOf("th")))),
    el("tbody", {}, body),
  );
  // Once it is on the page: if it is too wide, each row's name moves above the rest of the row.
  queueMicrotask(() =>
    table.classList.toggle("stacked", table.offsetWidth > table.parentElement?.offsetWidth),
  );
  return table;
}

// Texts by their titles, one shown at a time, with a button that copies it.
export function copyable(texts) {
  const titles = Object.keys(texts);
  const shown = el("pre", { tabIndex: 0 }, texts[titles[0]]);
  const copy = button("Copy", null, { className: "copy" });
  const chooser = el(
    "select",
    { ariaLabel: "Format", hidden: titles.length < 2 },
    titles.map((title) => el("option", {}, title)),
  );
  chooser.onchange = () => {
    [shown.textContent, copy.textContent] = [texts[titles[chooser.selectedIndex]], "Copy"];
  };
  // A notebook's frame may not use navigator.clipboard. Copying a selection is allowed everywhere.
  copy.onclick = () => {
    getSelection().selectAllChildren(shown);
    const isCopied = document.execCommand("copy");
    copy.textContent = isCopied ? "Copied" : "Press Ctrl+C";
    if (isCopied) getSelection().removeAllRanges();
  };
  return el("div", { className: "copyable" }, el("p", {}, chooser, copy), shown);
}

export const asNumber = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const rounded = (value, digits = 4) =>
  value === null ? "–" : String(Number(value.toPrecision(digits)));
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

// Enough digits to tell two numbers apart.
export function digitsApart(first, second) {
  let digits = 4;
  while (digits < 17 && first !== second && rounded(first, digits) === rounded(second, digits)) digits++;
  return digits;
}
