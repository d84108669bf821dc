// One assignment's entries. Each change goes to the browser's storage at once, and then to the server.
import { send, showSaving } from "./server.js";
import { answersKey } from "./steps.js";

const SAVE_DELAY_MS = 250;
const RENEW_AFTER_MS = 30_000;
// Someone who reads a long response may touch nothing for a while. A longer gap is a break.
const LONGEST_ACTIVE_GAP_MS = 120_000;

// Storage may be switched off or full; the server's copy still stands.
export const storage = {
  get(key) {
    try { return JSON.parse(localStorage.getItem(key)); } catch { return null; }
  },
  set(key, value) {
    try { localStorage.setItem(key, JSON.stringify(value)); } catch {}
  },
  remove(key) {
    try { localStorage.removeItem(key); } catch {}
  },
  keys(prefix) {
    try { return Object.keys(localStorage).filter((key) => key.startsWith(prefix)); } catch { return []; }
  },
};

export class Draft {
  #timer = null;
  #sending = false;
  #closed = false;
  #lastActive = performance.now();
  #lastSent = performance.now();

  constructor(sheet, prefix) {
    this.id = sheet.id;
    this.key = prefix + sheet.id;
    const blank = { [answersKey(sheet)]: [], comment: "", seconds: 0, version: 0, edition: sheet.edition };
    this.entries = { ...blank, ...sheet.draft };
    const local = storage.get(this.key)?.entries;
    if (local?.edition === sheet.edition && local.version > this.entries.version) {
      this.entries = local;
      this.#save();
    } else {
      showSaving(this.entries.version ? "Saved" : "");
    }
  }

  change(edit) {
    edit(this.entries);
    this.entries.version += 1;
    this.keep();
    showSaving("Saving…");
    this.#timer ??= setTimeout(() => this.#save(), SAVE_DELAY_MS);
  }

  // `intent` is the action that the labeler asked for, so that a reload can see it through.
  keep(intent = null) {
    if (!this.#closed) storage.set(this.key, { id: this.id, entries: this.entries, intent });
  }

  noteActivity({ counts = true } = {}) {
    const now = performance.now();
    const gap = counts ? Math.min(now - this.#lastActive, LONGEST_ACTIVE_GAP_MS) : 0;
    this.entries.seconds = Math.round(1000 * this.entries.seconds + gap) / 1000;
    this.#lastActive = now;
    if (now - this.#lastSent > RENEW_AFTER_MS) this.#save();
  }

  // The server has it for good.
  close() {
    this.#closed = true;
    storage.remove(this.key);
  }

  async #save() {
    this.#timer = null;
    if (this.#sending || this.#closed) return;
    this.#sending = true;
    this.#lastSent = performance.now();
    let sent;
    const answer = await send("PUT", `assignments/${this.id}/draft/`, () => (sent = { ...this.entries }));
    this.#sending = false;
    if (this.#closed) return;
    if (sent.version < this.entries.version) this.#save();
    else showSaving(answer.ok ? "Saved" : "Not saved");
  }
}

// Sends what an earlier visit left in this browser for other assignments. Resolves with what to tell the labeler.
export async function sendLeftovers(prefix, currentId) {
  const news = [];
  for (const key of storage.keys(prefix)) {
    const { id, entries, intent } = storage.get(key) ?? {};
    if (!id || id === currentId) continue;
    const path = `assignments/${id}/${intent ?? "draft"}/`;
    const answer = await send(intent ? "POST" : "PUT", path, entries);
    if (answer.status === 409) news.push(answer.data.detail);
    else if (answer.data?.state === "expired") news.push("Your claim on an earlier instance ran out. Your entries for it are kept, and come back if it has room again.");
    storage.remove(key);
  }
  return news;
}
