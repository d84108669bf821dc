// All that a labeler enters waits in the browser's storage until the server has answered, so closing a tab loses nothing.
// A message has its `key` in the storage, an assignment's `id`, an `intent` such as draft or flag, and its `entries`.
import { byId, storage } from "./browser.js";
import { send } from "./server.js";

const prefix = `flaskeval:${JSON.parse(byId("start").textContent).membership}:draft:`;
// The keys of messages that the storage would not take.
const atRisk = new Set();
// During a reload, the next page may be drawn before a save gets through, so that page must still find the draft here.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (isLeaving = false));

// Not `randomUUID`, which is absent on plain HTTP.
export const randomName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
export const newKey = () => prefix + randomName();
export const wouldLoseEntries = () => atRisk.size > 0;
export const isBehind = (answer) => answer.status === 409 && answer.data.problems[0]?.field === "based_on";

export function keep({ key, id, intent, entries }) {
  if (storage.set(key, { id, intent, entries, time: Date.now() })) atRisk.delete(key);
  else atRisk.add(key);
}

export function forget(key) {
  storage.remove(key);
  atRisk.delete(key);
}

// Resolves with the server's answer. A message that it could not read or place stays for the next visit.
export async function post(message) {
  keep(message);
  const answer = await deliver(message);
  const isForNextPage = isLeaving && message.intent === "draft";
  if (answer.isLatest && (answer.ok || answer.status === 409) && !isForNextPage) forget(message.key);
  return answer;
}

// What waits from earlier pages, oldest first.
export function unsent() {
  const messages = storage.keys(prefix).map(read).filter(({ id }) => id);
  return messages.sort((one, other) => one.time - other.time);
}

export const unsentEntries = (assignment) => unsent().findLast(({ id, intent }) => id === assignment && intent !== "flag");

export async function resend(message) {
  const answer = await deliver(message);
  if (answer.isLatest) forget(message.key);
  return answer;
}

// The first release stored a draft with no intent, and a browser may still hold one.
function read(key) {
  const message = storage.get(key);
  return { ...message, key, intent: message?.intent ?? "draft" };
}

// `isLatest` says that nothing newer took the message's place in the storage while it was on its way.
async function deliver({ key, id, intent, entries }) {
  let sent;
  const body = () => (sent = { ...entries });
  const ifUnsaved = () => (atRisk.size ? "Keep this tab open." : "Your entries are kept in this browser.");
  const answer = await send(intent === "draft" ? "PUT" : "POST", `assignments/${id}/${intent}/`, body, { ifUnsaved });
  const kept = atRisk.has(key) ? { intent, entries } : read(key);
  return { ...answer, sent, isLatest: kept.intent === intent && kept.entries?.version === sent.version };
}
