// An entry is a row of a marks file. `data` has those that the last run read. A draft is an entry
// that was typed in this browser: it is stored at each keystroke, and kept after it is saved.
"use strict";
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COLUMNS = "id student sheet exercise version out_of points comment marker marked_at replaces";
const MARKER = "course marker", DRAFT = `course draft ${data.key} `, MOST_SUGGESTIONS = 30;
const answers = [...document.querySelectorAll("main > article")].map((card, n) => ({
  ...data.answers[n],
  card,
  points: card.querySelector(".points"),
  comment: card.querySelector("textarea"),
}));

// Drafts

const drafts = new Map();
let marker = "", canStore = true;
const whose = entry => JSON.stringify([entry.id, entry.student]);
const draftKey = (name, entry) => DRAFT + JSON.stringify(name) + whose(entry);
const draftsOf = name => [...drafts.values()].filter(draft => draft.marker === name);

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    canStore = false; // It is full, or turned off.
  }
}

function loadDrafts() {
  withStorage(storage => {
    if (canStore) drafts.clear();
    for (const [key, text] of Object.entries(storage)) {
      if (key.startsWith(DRAFT) && !drafts.has(key)) drafts.set(key, JSON.parse(text));
    }
  });
}

function keep(draft) {
  const key = draftKey(draft.marker, draft);
  drafts.set(key, draft);
  withStorage(storage => storage.setItem(key, JSON.stringify(draft)));
}

// Marks

const isEmpty = entry => !entry.points && !entry.comment;
const isMine = entry => marker && entry.marker === marker;
const latest = entries => entries.reduce((a, b) => (a && a.marked_at >= b.marked_at ? a : b), null);
const distinct = (entries, field) => [...new Set(entries.map(e => e[field]).filter(Boolean))];
const isValid = points => !points || (/^(\d+\.?\d*|\.\d+)$/.test(points) && points <= data.outOf);

// The marker's draft, unless the last run has read it already.
function newDraft(answer) {
  const draft = drafts.get(draftKey(marker, answer));
  return draft && latest([...answer.entries.filter(isMine), draft]) === draft ? draft : null;
}

// The entries that will count at the next run.
function standing(answer) {
  const draft = newDraft(answer), counted = answer.entries.filter(entry => entry.counts);
  if (!draft) return counted;
  const others = counted.filter(entry => !isMine(entry) && !draft.replaces.includes(entry.tag));
  return isEmpty(draft) ? others : [draft, ...others];
}

function judge(answer) {
  const entries = standing(answer), given = entries.filter(entry => entry.points);
  const isBad = !given.every(entry => isValid(entry.points));
  const differ = new Set(given.map(entry => Number(entry.points))).size > 1;
  const isStale = given.length > 0 && given.every(entry => entry.version !== answer.version);
  const inDoubt = isBad || differ || isStale;
  return {entries, isBad, differ, isStale, inDoubt, isDone: given.length > 0 && !inDoubt};
}

function record(answer) {
  const points = answer.points.value.normalize("NFKC").trim().replace(",", ".");
  const draft = {points, comment: answer.comment.value.trim()};
  // Later than the marker's other entries, even if another computer's clock is ahead.
  const times = answer.entries.filter(isMine).map(entry => Date.parse(entry.marked_at) + 1 || 0);
  // Only points take the place of another marker's points.
  const seen = answer.entries.filter(e => !isMine(e) && !isEmpty(draft) && (points || !e.points));
  keep({
    ...draft,
    id: answer.id,
    student: answer.student,
    version: answer.version,
    marker,
    marked_at: new Date(Math.max(Date.now(), ...times)).toISOString(),
    replaces: distinct(seen, "tag").join(" "),
  });
  showState(answer);
  showProgress();
}

// Showing

function say(text, isUrgent = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("urgent", isUrgent);
}

function showState(answer) {
  const {entries, isBad, differ, isStale, inDoubt, isDone} = judge(answer);
  const others = answer.entries.filter(entry => entry.counts && !isMine(entry) && entry.points);
  const lines = [
    isBad && `Type a number from 0 to ${data.outOf}.`,
    differ && "The marks conflict. Type the one that should count.",
    isStale && "The answer has changed since it was marked.",
    ...[...new Set([...(differ ? entries : []), ...others])].map(entry => {
      const verb = entries.includes(entry) ? "gives" : "gave";
      return `${entry.marker || entry.file || "You"} ${verb} ${entry.points || "no points"}.`;
    }),
  ];
  answer.card.querySelector(".state").textContent = lines.filter(Boolean).join("\n");
  answer.card.querySelector(".confirm").hidden = !isStale || differ;
  answer.card.classList.toggle("done", isDone);
  answer.card.classList.toggle("doubt", inDoubt);
  answer.points.ariaInvalid = isBad;
}

function showProgress() {
  const done = answers.filter(answer => answer.card.classList.contains("done")).length;
  const unsaved = draftsOf(marker).filter(draft => !draft.isSaved).length;
  byId("progress").textContent = `${done} of ${answers.length} marked, ${unsaved} unsaved`;
  byId("save").classList.toggle("unsaved", unsaved > 0);
  const others = distinct([...drafts.values()].filter(d => !d.isSaved && !isMine(d)), "marker");
  const unread = answers.map(newDraft).filter(draft => draft?.isSaved).length;
  if (!canStore) {
    say("This browser cannot keep unsaved marks. Save before you close the page.", true);
  } else if (others.length) {
    say(`This browser also holds unsaved marks by ${others.join(", ")}. Type that name to see them.`);
  } else if (unread && !unsaved) {
    say(`Move ${fileName()} from your downloads to the folder ${data.folder}, and grade again.`);
  } else {
    say(marker ? "" : "Type your name, and press Enter.");
  }
}

function showFields(answer) {
  const {entries, differ} = judge(answer);
  answer.points.value = differ ? "" : distinct(entries, "points")[0] ?? "";
  answer.comment.value = distinct(entries, "comment").join("\n\n");
  showState(answer);
}

// Each problem's page saves a file of its own, so tell of those that were left unsaved.
function showOtherPages() {
  for (const link of document.querySelectorAll("nav a:not([aria-current])")) {
    const start = `course draft ${link.dataset.key} ${JSON.stringify(marker)}`;
    const isUnsaved = ([key, text]) => key.startsWith(start) && !JSON.parse(text).isSaved;
    link.className = withStorage(storage => Object.entries(storage).some(isUnsaved)) ? "unsaved" : "";
  }
}

function showAll() {
  answers.forEach(showFields);
  showOtherPages();
  showProgress();
}

function filter() {
  for (const {card} of answers) {
    card.hidden = byId("only-open").checked && card.classList.contains("done");
  }
}

function visit(answer) {
  if (!answer) return byId("save").focus();
  answer.points.focus({preventScroll: true});
  answer.points.select();
  answer.card.scrollIntoView({block: "start"});
}

const visitFirstOpen = () => visit(answers.find(answer => !judge(answer).isDone));

function step(answer, direction) {
  if (judge(answer).isBad) return visit(answer);
  const ordered = direction > 0 ? answers : [...answers].reverse();
  const next = ordered.slice(ordered.indexOf(answer) + 1).find(other => !other.card.hidden);
  if (next || direction > 0) visit(next);
}

// Earlier comments. Each line is offered by itself, so that several can be combined.

const reuse = Object.assign(document.createElement("ul"), {id: "reuse", role: "listbox"});
reuse.ariaLabel = "Earlier comments";
const selected = () => reuse.querySelector("[aria-selected=true]");

function suggest(answer) {
  const lines = answer.comment.value.split("\n"), counts = new Map();
  const words = lines.at(-1).toLowerCase().split(/\s+/);
  for (const other of answers.filter(other => other !== answer)) {
    for (const line of other.comment.value.split("\n").map(line => line.trim())) {
      const fits = words.every(word => line.toLowerCase().includes(word));
      if (line && fits && !lines.includes(line)) counts.set(line, (counts.get(line) ?? 0) + 1);
    }
  }
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_SUGGESTIONS);
  reuse.replaceChildren(...commonest.map(([line], n) => {
    const item = Object.assign(document.createElement("li"), {id: `reuse-${n}`, role: "option"});
    item.textContent = line;
    item.onmousedown = event => {
      event.preventDefault(); // The comment keeps the focus.
      take(answer, line);
    };
    return item;
  }));
  answer.comment.removeAttribute("aria-activedescendant");
  if (commonest.length) answer.card.querySelector(".mark").append(reuse);
  else reuse.remove();
}

function take(answer, line) {
  answer.comment.value = [...answer.comment.value.split("\n").slice(0, -1), line, ""].join("\n");
  record(answer);
  suggest(answer);
}

function select(answer, direction) {
  const items = [...reuse.children], place = items.indexOf(selected()) + direction;
  const chosen = items[Math.min(place, items.length - 1)];
  for (const item of items) item.ariaSelected = item === chosen;
  answer.comment.setAttribute("aria-activedescendant", chosen?.id ?? "");
  chosen?.scrollIntoView({block: "nearest"});
}

// Saving

const fileName = () => `marks-${marker}-${data.page}.csv`.replace(/[\s<>:"/\\|?*]+/g, "_");
// A spreadsheet would run a text that starts like a formula.
const cell = text => `"${String(text).replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;

function save() {
  const bad = answers.find(answer => judge(answer).isBad);
  if (!marker || bad) {
    if (bad) visit(bad);
    else byId("marker").focus();
    return say(`Nothing was saved. First ${bad ? "correct this mark" : "type your name"}.`, true);
  }
  // All of the marker's entries, so that this file can take the place of their earlier one.
  const read = [...answers.flatMap(answer => answer.entries), ...data.absent].filter(isMine);
  const mine = new Map();
  for (const entry of [...read, ...draftsOf(marker).filter(draft => isValid(draft.points))]) {
    mine.set(whose(entry), latest([mine.get(whose(entry)) ?? entry, entry]));
  }
  if (!mine.size) return say(`${marker} has marked nothing on this page yet.`, true);
  const shared = {sheet: data.sheet, exercise: data.exercise, out_of: data.outOf};
  const titles = COLUMNS.split(" ");
  const rows = [...mine.values()].map(entry => titles.map(t => cell(shared[t] ?? entry[t])));
  // Excel reads UTF-8 only after a byte order mark.
  const text = "\ufeff" + [titles, ...rows].map(row => row.join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], {type: "text/csv"}));
  Object.assign(document.createElement("a"), {href, download: fileName()}).click();
  for (const draft of draftsOf(marker)) keep({...draft, isSaved: true});
  showProgress();
}

function rename() {
  const typed = byId("marker").value.normalize("NFC").trim();
  // On Windows and macOS, pat's file would take the place of Pat's.
  const known = distinct([...answers.flatMap(answer => answer.entries), ...drafts.values()], "marker");
  marker = known.find(name => name.toLowerCase() === typed.toLowerCase()) ?? typed;
  withStorage(storage => storage.setItem(MARKER, marker));
  for (const draft of marker ? draftsOf("") : []) { // What was typed before the name is theirs.
    keep({...draft, marker});
    drafts.delete(draftKey("", draft));
    withStorage(storage => storage.removeItem(draftKey("", draft)));
  }
  showAll();
}

// Keys and clicks

function onKey(answer, event) {
  const inComment = event.target === answer.comment, isOffering = inComment && reuse.isConnected;
  const direction = {ArrowDown: 1, ArrowUp: -1}[event.key];
  const atEnd = answer.comment.selectionStart === answer.comment.value.length;
  const page = {PageDown: 1, PageUp: -1}[event.key];
  if (event.isComposing || event.keyCode === 229) return; // An input method is using the key.
  if (page) scrollBy(0, 0.7 * page * innerHeight);
  else if (direction && event.altKey) step(answer, direction);
  else if (direction && !inComment) scrollBy(0, 80 * direction);
  else if (direction && isOffering && (selected() || (direction > 0 && atEnd))) select(answer, direction);
  else if (event.key === "Escape" && isOffering) reuse.remove();
  else if (event.key !== "Enter" || (event.shiftKey && inComment)) return;
  else if (isOffering && selected()) take(answer, selected().textContent);
  else step(answer, event.shiftKey ? -1 : 1);
  event.preventDefault();
}

for (const answer of answers) {
  for (const field of [answer.points, answer.comment]) {
    field.addEventListener("input", () => record(answer));
    field.addEventListener("keydown", event => onKey(answer, event));
    field.addEventListener("change", () => showFields(answer));
  }
  for (const kind of ["focus", "input"]) answer.comment.addEventListener(kind, () => suggest(answer));
  answer.comment.addEventListener("blur", () => reuse.remove());
  answer.card.querySelector(".confirm").onclick = () => {
    record(answer);
    step(answer, 1);
  };
}
for (const file of document.querySelectorAll(".file:has(.turn)")) {
  let turns = 0;
  file.querySelector(".turn").onclick = () => {
    file.classList.toggle("sideways", ++turns % 2 === 1);
    for (const image of file.querySelectorAll("img")) image.style.rotate = `${90 * turns}deg`;
  };
}
byId("save").onclick = save;
byId("only-open").onchange = filter;
byId("marker").onchange = rename;
byId("marker").onkeydown = event => {
  if (event.key !== "Enter" || event.isComposing) return;
  rename();
  visitFirstOpen();
};
addEventListener("keydown", event => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
  event.preventDefault();
  if (event.target === byId("marker")) rename();
  save();
});
addEventListener("storage", event => { // The page is open in another tab too.
  if (!event.key?.startsWith(DRAFT)) return;
  loadDrafts();
  showAll();
});
addEventListener("beforeunload", event => {
  if (!canStore && draftsOf(marker).some(draft => !draft.isSaved)) event.preventDefault();
});

loadDrafts();
byId("marker").value = withStorage(storage => storage.getItem(MARKER)) ?? "";
rename();
filter();
if (marker) visitFirstOpen();
else byId("marker").focus();
