// The labeling page: what each key and button does.
import { announce, drawStep, showKind, showScreen } from "./bench.js";
import { byId } from "./dom.js";
import { Draft, sendLeftovers, storage } from "./draft.js";
import { drawFeedback } from "./feedback.js";
import { keyOf } from "./keyboard.js";
import { drawPanes, drawTexts, enlarge, enlargeNext, scrollText } from "./panes.js";
import { send, showSaving } from "./server.js";
import { stepsOf } from "./steps.js";

const ASK_AGAIN_MS = 10_000;
const start = JSON.parse(byId("start").textContent);
const study = `studies/${encodeURIComponent(start.study)}`;
const draftPrefix = `flaskeval:${start.seat}:draft:`;
const viewKey = `flaskeval:${start.seat}:view`;
const view = storage.get(viewKey) ?? {};
const compares = start.asks !== "scores";

let sheet, draft, steps, cursor;
let previous = start.previous;
// While a request is out, keys do nothing: they would land on an instance that the labeler has not seen.
let busy = false;

const isShowing = (id) => !byId(id).hidden;
const isRanking = () => sheet.asks === "ranking";
const isOpen = (step) => !step.isDone(draft.entries);
const isBegun = (step) => step.mark(draft.entries) !== undefined;
const tell = (words) => Object.assign(byId("news"), { textContent: words, hidden: !words });

function begin(next) {
  sheet = next;
  draft = next && new Draft(next, draftPrefix);
  byId("mode").hidden = !(next?.edition || next?.practice);
  byId("mode").textContent = next?.edition ? `Revising earlier ${compares ? "answers" : "scores"}` : "Practice";
  showProgress();
  if (!next) return showScreen(null);
  byId("guidelines").innerHTML = sheet.guidelines;
  byId("skip-button").textContent = sheet.edition ? "Cancel" : "Skip";
  byId("skip-button").hidden = sheet.practice;
  byId("flag-button").classList.toggle("filled", sheet.flagged);
  showKind(sheet.asks);
  steps = stepsOf(sheet);
  if (sheet.sensitive && !view.showSensitive && !steps.some(isBegun)) showScreen("sensitive");
  else reveal();
}

function reveal() {
  draft.noteActivity({ counts: false });
  showScreen("bench");
  drawPanes(sheet);
  showTexts();
  moveTo(Math.max(0, steps.findIndex(isOpen)));
  scrollTo(0, 0);
}

async function showTexts() {
  const shown = sheet;
  drawTexts(shown, view.format ? shown.formatted : null);
  if (!view.format || shown.formatted) return;
  const answer = await send("GET", `assignments/${shown.id}/formatted/`, undefined, { quietly: true });
  shown.formatted = answer.ok ? answer.data : null;
  if (shown === sheet && view.format) drawTexts(shown, shown.formatted);
}

async function showProgress() {
  const { ok, data } = await send("GET", `${study}/progress/`, undefined, { quietly: true });
  if (!ok) return location.assign("/");
  Object.assign(byId("progress"), { max: data.total || 1, value: data.done, hidden: data.total === null });
  const outOf = data.total === null ? "done" : `of ${data.total.toLocaleString("en")}`;
  byId("tally").textContent = `${data.done.toLocaleString("en")} ${outOf}`;
  if (sheet) return;
  if (data.state === "welcome") return location.reload();
  byId("idle-title").textContent = data.title;
  byId("idle-text").textContent = data.explanation;
  byId("idle-code").hidden = !data.completion_code;
  byId("code").textContent = data.completion_code;
  showScreen("idle");
  if (["waiting", "paused", "draft", "between rounds"].includes(data.state)) setTimeout(() => sheet || act(fetchNext), ASK_AGAIN_MS);
}

function moveTo(index) {
  cursor = Math.max(0, Math.min(index, steps.length - 1));
  drawStep(steps, cursor, draft.entries, sheet.edition ? "Save" : "Submit");
}

function moveGroup(direction) {
  const groups = [...new Set(steps.map(({ group }) => group))];
  const inGroup = (name) => steps.filter(({ group }) => group === name);
  const target = inGroup(groups[groups.indexOf(steps[cursor].group) + direction]);
  const place = inGroup(steps[cursor].group).indexOf(steps[cursor]);
  if (target.length) moveTo(steps.indexOf(target[place] ?? target[0]));
}

function optionFor(key) {
  const options = steps[cursor].options(draft.entries);
  return options.find((each) => each.key === key) ?? options.find((each) => each.alias === key);
}

function edit(change) {
  draft.change(change);
  announce(steps[cursor], draft.entries);
  moveTo(cursor);
}

function choose(option) {
  if (option.disabled) return;
  edit((entries) => steps[cursor].press(entries, option));
  tell("");
  if (isOpen(steps[cursor])) return;
  if (isRanking()) enlarge(null);
  const missed = steps.findIndex(isOpen);
  moveTo(cursor === steps.length - 1 && missed >= 0 ? missed : cursor + 1);
}

function takeBack() {
  if (!isBegun(steps[cursor]) && cursor > 0) cursor -= 1;
  edit(steps[cursor].takeBack);
}

async function act(work) {
  if (busy) return;
  busy = true;
  byId("bench").setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    busy = false;
    byId("bench").removeAttribute("aria-busy");
  }
}

async function fetchNext() {
  history.replaceState(null, "", location.pathname);
  const answer = await send("POST", `${study}/next/`);
  begin(answer.status === 200 ? answer.data : null);
}

async function submit() {
  if (steps[cursor].canConclude?.(draft.entries)) edit(steps[cursor].conclude);
  if (steps.some(isOpen)) return moveTo(steps.findIndex(isOpen));
  const intent = sheet.edition ? "revise" : "submit";
  draft.keep(intent);
  showSaving("Saving…");
  const answer = await send("POST", `assignments/${sheet.id}/${intent}/`, draft.entries);
  if (!answer.ok) tell(answer.data?.detail ?? "The server refused these entries. Reload the page and try again.");
  if (!answer.ok && answer.status !== 409) return showSaving("Not saved");
  draft.close();
  if (answer.data.feedback) {
    showSaving("Saved");
    drawFeedback(sheet, answer.data.feedback);
    return showScreen("feedback");
  }
  if (answer.ok) previous = sheet.id;
  await fetchNext();
  if (answer.ok) showSaving("Submitted");
}

// Opens a dialog, and resolves with its reason if the labeler confirms it.
function askReason(name) {
  const dialog = byId(`${name}-dialog`);
  dialog.returnValue = "";
  dialog.showModal();
  byId(`${name}-reason`).select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue && byId(`${name}-reason`).value), { once: true });
  });
}

async function skip() {
  if (sheet.practice) return;
  if (sheet.edition) {
    await send("DELETE", `assignments/${sheet.id}/draft/`);
  } else {
    const reason = await askReason("skip");
    if (!reason) return;
    const answer = await send("POST", `assignments/${sheet.id}/skip/`, { reason, seconds: draft.entries.seconds });
    if (answer.status === 400) return tell(answer.data.detail);
  }
  draft.close();
  await fetchNext();
}

async function flag() {
  byId("flag-reason").value = "";
  const reason = await askReason("flag");
  if (!reason) return;
  const answer = await send("POST", `assignments/${sheet.id}/flag/`, { reason });
  if (answer.ok) byId("flag-button").classList.add("filled");
  else tell(answer.data.detail);
}

async function revisePrevious() {
  if (!previous || previous === sheet?.id) return;
  const answer = await send("GET", `assignments/${previous}/`);
  if (!answer.ok) return tell(answer.data.detail);
  history.replaceState(null, "", `?revise=${previous}`);
  begin(answer.data);
}

function setView(changes) {
  storage.set(viewKey, Object.assign(view, changes));
  for (const name of ["format", "sideBySide"]) {
    document.querySelector(`[data-do=${name}]`)?.setAttribute("aria-pressed", Boolean(view[name]));
  }
  byId("bench").classList.toggle("side-by-side", Boolean(view.sideBySide) && !compares);
}

const actions = {
  submit: () => act(submit),
  next: () => act(fetchNext),
  skip: () => act(skip),
  flag: () => act(flag),
  previous: () => act(revisePrevious),
  reveal,
  takeBack,
  revealAll() {
    setView({ showSensitive: true });
    reveal();
  },
  optOut: () => act(() => send("PUT", `${study}/sensitive/`, { avoid: true }).then(fetchNext)),
  format() {
    setView({ format: !view.format });
    if (isShowing("bench")) showTexts();
  },
  sideBySide: () => setView({ sideBySide: !view.sideBySide }),
  guidelines: () => byId("guidelines-dialog").showModal(),
  keys: () => byId("keys-dialog").showModal(),
  comment() {
    byId("comment").value = draft.entries.comment;
    byId("comment-dialog").showModal();
  },
};

const keysEverywhere = { "?": actions.keys, g: actions.guidelines, p: actions.previous };
const keysByScreen = {
  sensitive: { Enter: reveal },
  feedback: { Enter: actions.next },
  bench: {
    Enter: actions.submit,
    Backspace: takeBack,
    Delete: () => edit(steps[cursor].clear ?? steps[cursor].takeBack),
    ArrowUp: () => moveTo(cursor - 1),
    ArrowDown: () => moveTo(cursor + 1),
    ArrowLeft: () => (isRanking() ? enlargeNext : moveGroup)(-1),
    ArrowRight: () => (isRanking() ? enlargeNext : moveGroup)(1),
    " ": (event) => scrollText(event.shiftKey ? -1 : 1),
    PageUp: () => scrollText(-1),
    PageDown: () => scrollText(1),
    Escape: () => enlarge(null),
    i: () => enlarge("instruction"),
    r: () => enlarge("reference"),
    x: () => enlarge("context"),
    f: actions.format,
    s: actions.sideBySide,
    c: actions.comment,
    k: actions.skip,
    "!": actions.flag,
  },
};

function noteActivity() {
  if (isShowing("bench") && !busy) draft.noteActivity();
}

document.addEventListener("keydown", (event) => {
  noteActivity();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const dialog = document.querySelector("dialog[open]");
  if (dialog) return dialog.id === { "?": "keys-dialog", g: "guidelines-dialog" }[event.key.toLowerCase()] && dialog.close();
  if (["Enter", " "].includes(event.key) && event.target.closest("a, button, summary")) return;
  const key = keyOf(event, (character) => keysByScreen.bench[character] || character === "=");
  const screen = Object.keys(keysByScreen).find(isShowing);
  const tool = keysByScreen[screen]?.[key] ?? keysEverywhere[key];
  // In a ranking a letter may name both a response and a tool. Shift asks for the tool.
  const option = screen === "bench" && !(tool && event.shiftKey) && optionFor(key);
  const handler = option ? () => choose(option) : tool;
  if (!handler) return;
  event.preventDefault();
  // A key held down must not answer a whole instance.
  if (!busy && (!event.repeat || /^(Arrow|Page| )/.test(key))) handler(event);
});

// A click leaves the focus where it was, so that Enter still submits.
byId("desk").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
byId("desk").addEventListener("click", (event) => {
  const { do: action, go, choose: key, enlarge: text } = event.target.closest("[data-go], button")?.dataset ?? {};
  const pane = event.target.closest("[data-response]:not(.current)");
  if (busy) return;
  if (action) actions[action]();
  else if (go) moveTo(Number(go));
  else if (key) choose(optionFor(key));
  else if (text) enlarge(text);
  else if (pane) moveTo(steps.findIndex((step) => step.responses.includes(Number(pane.dataset.response))));
});
byId("comment").addEventListener("input", ({ target }) => {
  draft.change((entries) => (entries.comment = target.value));
  moveTo(cursor);
});
for (const type of ["pointerdown", "pointermove", "scroll"]) {
  document.addEventListener(type, noteActivity, { capture: true, passive: true });
}
// Time in another tab is not time on this instance.
document.addEventListener("visibilitychange", () => draft?.noteActivity({ counts: document.hidden && isShowing("bench") }));

setView({});
showKind(start.asks);
begin(start.sheet);
sendLeftovers(draftPrefix, start.sheet?.id).then((news) => news.length && tell(news.join(" ")));
