// The labeling page: what each key and button does.
import { byId, keyOf, storage } from "./browser.js";
import { announce, drawStep, showKind, showScreen } from "./workspace.js";
import { Draft } from "./draft.js";
import { drawFeedback } from "./feedback.js";
import { showBehind, showStatus, tell } from "./notices.js";
import { isBehind, newKey, post, resend, unsent, unsentEntries, wouldLoseEntries } from "./outbox.js";
import { chat, drawPanes, drawTexts, enlarge, enlargeNext, loadChat, scrollText } from "./panes.js";
import { OFF_PANEL, drawIdle, drawTally } from "./progress.js";
import { send } from "./server.js";
import { answersKey, stepsOf } from "./steps.js";

const ASK_AGAIN_MS = 10_000;
const start = JSON.parse(byId("start").textContent);
const study = `studies/${encodeURIComponent(start.study)}`;
const viewKey = `flaskeval:${start.membership}:view`;
const view = storage.get(viewKey) ?? {};
const compares = start.asks !== "scores";

let payload, draft, steps, cursor, idleState, lastClicked;
// The step that a reason would be for: the one just scored, until the labeler moves, and else the one under the cursor.
let explained;
let marking;
let previous = start.previous;
// While a request is out, keys do nothing: they would land on an instance that the labeler has not seen.
let busy = false;

const isShowing = (id) => !byId(id).hidden;
const isRanking = () => payload.asks === "ranking";
const isOpen = (step) => !step.isDone(draft.entries);
const isBegun = (step) => step.mark(draft.entries) !== undefined;
const isRevised = () => Boolean(payload?.edition && draft.isChanged);
const reasonOf = (answer) => answer.data?.problems?.[0]?.message ?? answer.data?.detail ?? "The server refused this.";
const reasonsIn = (entries) => (entries?.scores ?? []).map(({ reason }) => reason?.trim()).filter(Boolean);

// What the labeler wrote in `entries` and none of `kept` has, so that they can copy it.
function lostWords(entries, kept = []) {
  const comment = kept.some((each) => each?.comment === entries.comment) ? "" : entries.comment;
  const reasons = reasonsIn(entries).filter((reason) => !kept.flatMap(reasonsIn).includes(reason));
  const tags = (entries.marks ?? []).map(({ tag }) => tag).filter((tag) => !kept.some((each) => each?.marks?.some((mark) => mark.tag === tag)));
  return tags.map((tag) => ` You marked “${tag}”.`).join("") + (comment ? ` Your comment there was: “${comment}”` : "") + reasons.map((reason) => ` You gave the reason “${reason}”`).join("");
}

// `own` are the entries of this tab, when the labeler chose them over another's.
async function begin(next, own) {
  if (next?.html && !(await loadChat().catch(() => null))) {
    showScreen(null);
    return tell("Part of this page did not load. Your work is kept, so please reload.");
  }
  const left = unsentEntries(next?.id);
  const begun = next && new Draft(next, left?.entries, (answer) => begun === draft && showSaved(answer));
  [payload, draft] = [next, begun];
  showBehind("");
  byId("mode").hidden = !(next?.edition || next?.practice);
  byId("mode").textContent = next?.edition ? `Revising earlier ${compares ? "answers" : "scores"}` : "Practice";
  if (!next) return idle();
  idleState = null;
  readProgress({ quietly: true });
  byId("guidelines").innerHTML = payload.guidelines;
  byId("skip-button").textContent = payload.edition ? "Cancel" : "Skip";
  byId("skip-button").hidden = payload.practice;
  byId("flag-button").classList.toggle("filled", payload.flagged);
  byId("flag-reason").value = "";
  showKind(payload.asks);
  steps = stepsOf(payload);
  if (left) showStatus("Saving…");
  else if (own) change((entries) => Object.assign(entries, own));
  else showSaved({ ok: true });
  if (payload.sensitive && !view.showSensitive && !steps.some(isBegun)) showScreen("sensitive");
  else reveal();
  if (left) await afterSending(left.intent, await resend(left));
}

// Says how the entries on the screen stand, by the server's answer to them.
function showSaved(answer) {
  showBehind(isBehind(answer) ? reasonOf(answer) : "");
  if (!answer.ok && !isBehind(answer)) tell(`${reasonOf(answer)} Reload the page and try again.`);
  if (!answer.ok) showStatus("Not saved", "failed");
  else if (isRevised()) showStatus("Changes count once you press Save", "pending");
  else showStatus(draft.isChanged ? "Saved" : "");
}

function change(edit) {
  draft.change(edit);
  if (isShowing("behind")) return;
  if (payload.edition) showSaved({ ok: true });
  else showStatus("Saving…");
}

function reveal() {
  draft.noteActivity({ counts: false });
  showScreen("workspace");
  drawPanes(payload);
  showTexts();
  moveTo(Math.max(0, steps.findIndex(isOpen)));
  scrollTo(0, 0);
}

async function showTexts() {
  const shown = payload;
  drawTexts(shown, view.format ? shown.formatted : null);
  showMarks();
  if (!view.format || shown.formatted) return;
  const answer = await send("GET", `assignments/${shown.id}/formatted/`, undefined, { quietly: true });
  shown.formatted = answer.ok ? answer.data : null;
  if (shown === payload && view.format) drawTexts(shown, shown.formatted);
  showMarks();
}

const toMark = () => ({ payload, entries: draft.entries, change, study });

async function loadMarking() {
  return (marking ??= await import("./marking.js").catch(() => tell("Marking did not load. Your work is kept, so please reload.")));
}

async function showMarks() {
  if ((marking || draft?.entries.marks?.length) && (await loadMarking()) && draft) marking.show(toMark());
}

async function mark() {
  const { responses } = steps.slice(0, cursor + 1).findLast((step) => step.responses.length);
  if (isShowing("workspace")) (await loadMarking())?.open(toMark(), responses);
}

async function readProgress(options) {
  const { ok, data } = await send("GET", `${study}/progress/`, undefined, options);
  if (ok) drawTally(data);
  return ok ? data : OFF_PANEL;
}

// The study can change between two requests, so each new state is a reason to ask for work once more.
async function idle() {
  if (!isShowing("idle")) showScreen(null);
  const progress = await readProgress();
  if (progress.state === "welcome") return location.reload();
  if (progress.state === idleState) return drawIdle(progress);
  idleState = progress.state;
  await fetchNext();
}

// Only asking for work frees a claim that ran out. Any other change shows in the progress, which takes no lock.
function lookAgain() {
  if (!payload && !document.hidden) act(["waiting", "working"].includes(idleState) ? fetchNext : idle);
}

function moveTo(index, answered) {
  cursor = Math.max(0, Math.min(index, steps.length - 1));
  explained = [...steps, steps[cursor], answered].findLast((step) => step?.reason);
  byId("reason-button")?.classList.toggle("filled", Boolean(explained.reason.read(draft.entries)));
  drawStep(steps, cursor, draft.entries, payload.edition ? "Save" : "Submit");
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

function edit(how) {
  change(how);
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
  moveTo(cursor === steps.length - 1 && missed >= 0 ? missed : cursor + 1, steps[cursor]);
}

function takeBack() {
  if (!isBegun(steps[cursor]) && cursor > 0) cursor -= 1;
  edit(steps[cursor].takeBack);
}

async function act(work) {
  if (busy) return;
  busy = true;
  byId("workspace").setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    busy = false;
    byId("workspace").removeAttribute("aria-busy");
  }
}

async function nextPayload() {
  const answer = await send("POST", `${study}/next/`);
  return answer.status === 200 ? answer.data : null;
}

function open(next, own) {
  history.replaceState(null, "", next?.edition ? `?revise=${next.id}` : location.pathname);
  return begin(next, own);
}

const fetchNext = async () => open(await nextPayload());

async function submit() {
  if (steps[cursor].canConclude?.(draft.entries)) edit(steps[cursor].conclude);
  if (steps.some(isOpen)) return moveTo(steps.findIndex(isOpen));
  await conclude(payload.edition ? "revise" : "submit");
}

async function conclude(intent, more) {
  showStatus("Saving…");
  await afterSending(intent, await draft.conclude(intent, more));
}

async function afterSending(intent, answer) {
  const isOver = intent !== "draft" && (answer.ok || (answer.status === 409 && !isBehind(answer)));
  if (!isOver) return showSaved(answer);
  draft.close();
  const counts = answer.ok && answer.data.state !== "set aside";
  const outcome = counts ? { submit: "Submitted", revise: "Revision saved", skip: "Skipped" }[intent] : "";
  showStatus(outcome);
  tell(counts ? "" : (answer.data.detail ?? "This instance was no longer yours to skip. Your entries are kept aside."));
  if (answer.data.feedback) {
    drawFeedback(payload, answer.data.feedback);
    return showScreen("feedback");
  }
  if (answer.ok && intent !== "skip") previous = payload.id;
  await fetchNext();
  if (!draft?.isChanged) showStatus(outcome);
}

// Brings a tab that is behind up to date, with the other tab's entries or with its own on top of them.
async function catchUp({ keepOwn }) {
  const [before, { entries }] = [payload, draft];
  draft.close();
  // The other tab's unsent entries go first, or they would take the place of the ones chosen here.
  await sendLeftovers(unsent().filter(({ id }) => id === before.id));
  const submitted = await send("GET", `assignments/${before.id}/`);
  const next = submitted.ok && (keepOwn || before.edition) ? submitted.data : await nextPayload();
  const names = [answersKey(before), "comment", "marks", ...before.questions.map(({ key }) => key)];
  const isSame = next?.id === before.id;
  showStatus("");
  await open(next, keepOwn && isSame && Object.fromEntries(names.map((name) => [name, entries[name]])));
  const lost = lostWords(entries, [before, submitted.data, next].map((each) => each?.draft));
  if (keepOwn && !isSame) tell(`That instance can no longer be changed.${lostWords(entries)}`);
  else if (!keepOwn && lost) tell(`This tab's entries were left out.${lost}`);
}

// Sends what earlier pages left in the outbox, and says what came too late.
async function sendLeftovers(messages) {
  const news = [];
  for (const message of messages) {
    const answer = await resend(message);
    if (isBehind(answer)) news.push(`Unsent entries for an earlier instance were left out, as newer ones came first.${lostWords(message.entries)}`);
    else if (!answer.ok) news.push(`On an earlier instance: ${answer.data?.detail ?? reasonOf(answer)}`);
    else if (message.intent === "draft" && answer.data.state === "expired") news.push("Your claim on an earlier instance ran out. Your entries for it are kept, and come back if it has room again.");
    else if (message.intent === "flag" && message.id === payload?.id) byId("flag-button").classList.add("filled");
    if (news.length) tell(news.join(" "));
  }
}

// Opens a dialog, and resolves with its reason if the labeler confirms it.
function askReason(name) {
  const dialog = byId(`${name}-dialog`);
  dialog.returnValue = "";
  dialog.showModal();
  byId(`${name}-reason`).select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue && byId(`${name}-reason`).value.trim()), { once: true });
  });
}

async function skip() {
  if (payload.practice) return;
  if (payload.edition) return draft.discard().then(fetchNext);
  const reason = await askReason("skip");
  if (reason) await conclude("skip", { reason });
}

// Scoring goes on while a flag is on its way.
async function flag() {
  const flagged = payload;
  const reason = await askReason("flag");
  if (!reason) return;
  byId("flag-reason").value = "";
  byId("flag-button").classList.add("filled");
  const answer = await post({ key: newKey(), id: flagged.id, intent: "flag", entries: { reason } });
  flagged.flagged ||= answer.ok;
  if (answer.ok) return;
  tell(`Your flag “${reason}” was not saved. ${reasonOf(answer)}`);
  if (flagged === payload) byId("flag-button").classList.toggle("filled", flagged.flagged);
}

async function revisePrevious() {
  if (!previous || previous === payload?.id) return;
  const answer = await send("GET", `assignments/${previous}/`);
  if (!answer.ok) return tell(answer.data.detail);
  if (isRevised()) tell(`The revision that you left does not count yet. It waits among your earlier ${compares ? "answers" : "scores"}.`);
  await open(answer.data);
}

function setView(changes) {
  storage.set(viewKey, Object.assign(view, changes));
  for (const name of ["format", "sideBySide"]) {
    document.querySelector(`[data-do=${name}]`)?.setAttribute("aria-pressed", Boolean(view[name]));
  }
  byId("workspace").classList.toggle("side-by-side", Boolean(view.sideBySide) && !compares);
}

const actions = {
  submit: () => act(submit),
  next: () => act(fetchNext),
  skip: () => act(skip),
  flag,
  mark: () => payload && act(mark),
  useNewer: () => act(() => catchUp({ keepOwn: false })),
  useOwn: () => act(() => catchUp({ keepOwn: true })),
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
    if (isShowing("workspace")) showTexts();
  },
  sideBySide: () => setView({ sideBySide: !view.sideBySide }),
  guidelines: () => byId("guidelines-dialog").showModal(),
  keys: () => byId("keys-dialog").showModal(),
  comment() {
    byId("comment").value = draft.entries.comment;
    byId("comment-dialog").showModal();
  },
  reason() {
    if (!explained) return;
    const score = explained.mark(draft.entries);
    byId("reason-title").textContent = `${explained.title}: why${score ? ` ${score}` : ""}?`;
    byId("reason").value = explained.reason.read(draft.entries) ?? "";
    byId("reason-dialog").showModal();
  },
};

const keysEverywhere = { "?": actions.keys, g: actions.guidelines, p: actions.previous };
const keysByScreen = {
  sensitive: { Enter: reveal },
  feedback: { Enter: actions.next },
  workspace: {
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
    w: actions.reason,
    m: actions.mark,
    k: actions.skip,
    "!": actions.flag,
  },
};

function noteActivity() {
  if (isShowing("workspace") && !busy) draft.noteActivity();
}

document.addEventListener("keydown", (event) => {
  noteActivity();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const dialog = document.querySelector("dialog[open]");
  if (dialog) {
    const closing = { "keys-dialog": ["?", "enter"], "guidelines-dialog": ["g", "enter"], "reason-dialog": ["enter"] }[dialog.id];
    if (event.isComposing || (event.shiftKey && event.key === "Enter")) return;
    if (!closing?.includes(event.key.toLowerCase()) || event.target.closest("a")) return;
    event.preventDefault();
    return dialog.close();
  }
  // A dialog that has just closed keeps the focus until the next frame.
  if (["Enter", " "].includes(event.key) && event.target.closest(":is(a, button, summary):not(dialog *)")) return;
  const key = keyOf(event, (character) => keysByScreen.workspace[character] || character === "=");
  const screen = Object.keys(keysByScreen).find(isShowing);
  const reading = screen === "workspace" && payload.html && chat.keys[key];
  const tool = reading || (keysByScreen[screen]?.[key] ?? keysEverywhere[key]);
  // In a ranking a letter may name both a response and a tool. Shift asks for the tool.
  const option = screen === "workspace" && !(tool && event.shiftKey) && optionFor(key);
  const handler = option ? () => choose(option) : tool;
  if (!handler) return;
  event.preventDefault();
  // A key held down must not answer a whole instance.
  if (!busy && (!event.repeat || /^(Arrow|Page| )/.test(key) || (!option && /^[juhy]$/.test(key)))) handler(event);
});

// A click leaves the focus where it was, so that Enter still submits.
byId("labeling").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
byId("labeling").addEventListener("click", (event) => {
  const { do: action, go, choose: key, enlarge: text } = event.target.closest("[data-go], button")?.dataset ?? {};
  const pane = event.target.closest("[data-response]:not(.current)");
  // The second half of a double click would land on the next step or screen. Only Undo is meant to repeat.
  const isSecondHalf = event.detail > 1 && (!action || action === lastClicked) && action !== "takeBack";
  lastClicked = action;
  if (busy || isSecondHalf) return;
  if (action) actions[action]();
  else if (go) moveTo(Number(go));
  else if (key) choose(optionFor(key));
  else if (text) enlarge(text);
  else if (pane) moveTo(steps.findIndex((step) => step.responses.includes(Number(pane.dataset.response))));
});
byId("comment").addEventListener("input", ({ target }) => {
  change((entries) => (entries.comment = target.value));
  moveTo(cursor, explained);
});
byId("reason")?.addEventListener("input", ({ target }) => {
  change((entries) => explained.reason.write(entries, target.value));
  moveTo(cursor, explained);
});
for (const type of ["pointerdown", "pointermove", "scroll"]) {
  document.addEventListener(type, noteActivity, { capture: true, passive: true });
}
document.addEventListener("visibilitychange", () => {
  // Time in another tab is not time on this instance.
  draft?.noteActivity({ counts: document.hidden && isShowing("workspace") });
  // Whoever comes back learns at once if this tab is behind.
  if (!document.hidden && !busy) draft?.save();
  lookAgain();
});
addEventListener("beforeunload", (event) => (isRevised() || wouldLoseEntries()) && event.preventDefault());
setInterval(lookAgain, ASK_AGAIN_MS);

setView({});
showKind(start.asks);
act(() => begin(start.payload));
sendLeftovers(unsent().filter(({ key }) => key !== unsentEntries(start.payload?.id)?.key));
