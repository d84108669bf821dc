// Draws an assignment: its texts, and the step under the cursor.
import { byId, make } from "./dom.js";
import { nameOf } from "./steps.js";
import { exactText, isBlank } from "./exact.js";

const BRIEF = ["instruction", "context", "reference"];

export function showScreen(id) {
  for (const screen of document.querySelectorAll("#desk > main > *")) screen.hidden = screen.id !== id;
}

export function drawPanes(sheet) {
  for (const name of BRIEF) {
    byId(name).parentElement.hidden = !sheet[name];
    byId(name).parentElement.classList.remove("enlarged");
  }
  byId("responses").replaceChildren(...sheet.responses.map(responsePane));
}

function responsePane({ id, label, text }) {
  const words = text.match(/\S+/g)?.length ?? 0;
  const length = make("span", {}, isBlank(text) ? "" : `${words.toLocaleString("en")} word${words === 1 ? "" : "s"}`);
  return make(
    "section",
    { class: "pane", "data-response": id },
    make("h2", { class: "eyebrow" }, `Response ${label}`, length),
    make("div", { class: "text", id: `response-${id}`, tabindex: 0 }),
  );
}

// `formatted` is the server's cleaned HTML for each text, or null for the exact characters.
export function drawTexts(sheet, formatted) {
  const texts = [
    ...BRIEF.map((name) => [name, sheet[name], formatted?.[name]]),
    ...sheet.responses.map(({ id, text }, index) => [`response-${id}`, text, formatted?.responses[index]]),
  ];
  for (const [id, text, html] of texts) {
    const pane = byId(id);
    const useHtml = Boolean(html) && !isBlank(text);
    pane.classList.toggle("formatted", useHtml);
    if (useHtml) pane.innerHTML = html;
    else pane.replaceChildren(...exactText(text));
    pane.scrollTop = 0;
  }
}

export function drawStep(steps, cursor, entries, submitWord) {
  const step = steps[cursor];
  const focused = document.activeElement?.id;
  const mark = (each) => {
    const option = each.options.find(({ value }) => value === each.read(entries));
    const shown = option && (option.mark ?? String(option.value));
    return make("span", { class: option ? "mark given" : "mark" }, shown ?? "·");
  };
  const name = (each) => make("span", { class: "name", title: each.name }, each.name);
  const jump = (kind, target, isCurrent, ...children) => {
    const index = steps.indexOf(target);
    return make("button", { id: `${kind}-${index}`, "data-go": index, "aria-current": isCurrent }, ...children);
  };

  const groups = [...new Set(steps.map(({ group }) => group))].map((label) => steps.filter(({ group }) => group === label));
  byId("picker").replaceChildren(
    ...groups.map((group) => jump("group", group[0], group.includes(step), make("b", {}, group[0].group), ...group.map(mark))),
  );
  byId("steps").replaceChildren(
    ...groups.find((group) => group.includes(step)).map((each) => jump("step", each, each === step, name(each), mark(each))),
  );
  byId("step-title").textContent = step.title;
  byId("step-question").textContent = step.question;
  byId("options").replaceChildren(...step.options.map((option) => optionButton(option, step.read(entries))));
  fitOptions();
  if (step.responses.length) markCurrent(step.responses);
  else if (!byId("responses").querySelector(".current")) byId("responses").firstChild.classList.add("current");

  const left = steps.filter((each) => each.read(entries) === undefined).length;
  byId("submit").classList.toggle("primary", !left);
  byId("submit").replaceChildren(...(left ? [`${left} to go`] : [submitWord, make("kbd", {}, "Enter")]));
  byId("comment-button").classList.toggle("filled", Boolean(entries.comment));
  // The buttons were made anew, and someone using Tab or a screen reader must not lose their place.
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

// Wordy rubrics and short windows get smaller type before any level goes out of sight.
function fitOptions() {
  const options = byId("options");
  options.parentElement.classList.remove("dense");
  options.parentElement.classList.toggle("dense", options.scrollHeight > options.clientHeight);
}

function optionButton({ key, label, value, text, aside }, chosen) {
  const attributes = { id: `option-${key}`, "data-choose": key, "aria-pressed": String(value === chosen) };
  return make("button", { ...attributes, class: aside ? "option aside" : "option" }, make("kbd", {}, label ?? key), make("span", {}, text));
}

function markCurrent(ids) {
  for (const pane of byId("responses").children) {
    const isCurrent = ids.includes(Number(pane.dataset.response));
    const arrives = isCurrent && !pane.classList.contains("current");
    pane.classList.toggle("current", isCurrent);
    if (arrives) pane.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

export function enlarge(name) {
  for (const each of BRIEF) {
    const pane = byId(each).parentElement;
    pane.classList.toggle("enlarged", each === name && !pane.hidden && !pane.classList.contains("enlarged"));
  }
}

export function scrollText(direction) {
  const pane = document.querySelector(".enlarged .text") ?? document.activeElement.closest(".text") ?? document.querySelector(".current .text");
  pane.scrollBy(0, direction * 0.85 * pane.clientHeight);
}

export function drawFeedback(sheet, feedback) {
  const right = feedback.filter((row) => row.right).length;
  byId("feedback-title").textContent = `Practice: ${right} of ${feedback.length} close enough to the known scores`;
  byId("feedback-rows").replaceChildren(
    ...feedback.map((row) => {
      const yours = make("span", { class: `badge ${row.right ? "success" : "error"}` }, `${row.score} ${row.right ? "✓" : "✗"}`);
      const { label, text } = sheet.responses.find(({ id }) => id === row.response);
      const response = make("details", {}, make("summary", {}, label), ...exactText(text));
      const cells = [response, nameOf(sheet.skills.find(({ key }) => key === row.skill)), yours, String(row.known), row.reason];
      return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
    }),
  );
}
