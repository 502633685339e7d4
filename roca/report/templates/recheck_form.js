"use strict";
// Users' text only ever reaches the page through textContent.
const { name, classes, columns, rows } = JSON.parse(document.getElementById("content").textContent);
const KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";
const MOST_BUTTONS = 40;
const hasKeys = classes.length <= KEYS.length;
const part = (id) => document.getElementById(id);

// Each answer is kept on its own, so that two tabs cannot erase each other's.
const unkept = new Map();

function recall(key) {
  if (unkept.has(key)) return unkept.get(key);
  try {
    return localStorage.getItem(`roca ${key}`);
  } catch {
    return null;
  }
}

function keep(key, value) {
  try {
    localStorage.setItem(`roca ${key}`, value);
  } catch {
    unkept.set(key, value);
    part("unkept").hidden = false;
  }
}

const answerOf = (row) => recall(row.key) || "";
let current = Math.min(Number(recall(name)) || 0, rows.length);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function goTo(place) {
  current = Math.max(0, Math.min(place, rows.length));
  keep(name, String(current));
  part("filter").value = "";
  show();
}

function answer(className) {
  if (current === rows.length) return;
  keep(rows[current].key, className);
  goTo(current + 1);
}

function matchingClasses() {
  const typed = part("filter").value.trim().toLowerCase();
  const matching = classes.filter((each) => each.toLowerCase().includes(typed));
  const exact = matching.filter((each) => each.toLowerCase() === typed);
  return [...new Set([...exact, ...matching])];
}

function showClasses() {
  const chosen = answerOf(rows[current]);
  const buttons = matchingClasses().slice(0, MOST_BUTTONS).map((className, place) => {
    const button = element("button", "");
    if (hasKeys) button.append(element("kbd", KEYS[place]), " ");
    button.append(element("span", className, "typed"));
    button.setAttribute("aria-pressed", className === chosen);
    button.addEventListener("click", () => answer(className));
    return button;
  });
  part("classes").replaceChildren(...buttons);
}

function showRow(row) {
  const table = element("table", "");
  columns.forEach((column, place) => {
    table.insertRow().append(element("th", column, "typed"), element("td", row.cells[place], "typed"));
  });
  const shown = columns.length ? [table] : [];
  if (row.image) {
    shown.unshift(Object.assign(new Image(), { src: `data:image/jpeg;base64,${row.image}`, alt: "The row's image" }));
  }
  part("row").replaceChildren(...(shown.length ? shown : [element("p", "This row cannot be shown.")]));
  part("row").scrollTop = 0;
}

function show() {
  const isDone = current === rows.length;
  const answered = rows.filter(answerOf).length;
  const given = isDone ? "" : answerOf(rows[current]);
  const place = isDone ? "" : `Row ${current + 1} of ${rows.length}. `;
  part("progress").textContent = `${place}${answered} answered.${given ? ` This one is ${given}.` : ""}`;
  Object.assign(part("bar"), { max: rows.length, value: answered });
  part("question").hidden = part("next").hidden = isDone;
  part("done").hidden = !isDone;
  part("revisit").hidden = !isDone || answered === rows.length;
  part("clear").hidden = !given;
  part("back").disabled = current === 0;
  part("save").disabled = answered === 0;
  part("onward").textContent = given ? "Next" : "Skip";
  part("left").textContent = `${answered} of ${rows.length} rows have an answer.`;
  if (isDone) return;
  showRow(rows[current]);
  showClasses();
  if (!hasKeys) part("filter").focus({ preventScroll: true });
  if (part("number")) Object.assign(part("number"), { value: given }).focus({ preventScroll: true });
}

// A spreadsheet would run a cell that starts with one of these signs.
const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@＝＋－＠])/, "'").replaceAll('"', '""')}"`;

function save() {
  const lines = ["key,answer", ...rows.map((row) => `${row.key},${cell(answerOf(row))}`)];
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}-answers.csv` }).click();
}

document.addEventListener("keydown", (event) => {
  // A key that is held down would answer rows that nobody has seen.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const isTyping = part("filter").value !== "" || (event.target === part("number") && event.target.value !== "");
  const place = event.key.length === 1 ? KEYS.indexOf(event.key.toLowerCase()) : -1;
  if (event.key === "ArrowLeft" && !isTyping) goTo(current - 1);
  else if (event.key === "ArrowRight" && !isTyping) goTo(current + 1);
  else if (event.key === "Enter" && isTyping && event.target === part("filter") && matchingClasses().length) answer(matchingClasses()[0]);
  else if (hasKeys && place >= 0 && place < classes.length) answer(classes[place]);
  else return;
  event.preventDefault();
});
part("filter").hidden = hasKeys;
part("filter").addEventListener("input", showClasses);
part("typing")?.addEventListener("submit", (event) => {
  event.preventDefault();
  answer(part("number").value.trim());
});
part("back").addEventListener("click", () => goTo(current - 1));
part("next").addEventListener("click", () => goTo(current + 1));
part("revisit").addEventListener("click", () => goTo(rows.findIndex((row) => !answerOf(row))));
part("save").addEventListener("click", save);
part("clear").addEventListener("click", () => {
  keep(rows[current].key, "");
  show();
});
show();
