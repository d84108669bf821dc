// A key for each tag: letters for skills and domains, digits for difficulty.
const form = document.getElementById("review");
const reference = form.elements.reference;
const letters = [..."abcdefghijklmnopqrstuvwxyz"];

for (const input of form.querySelectorAll(".choices input:enabled")) {
  const key = input.type === "radio" ? input.value || "0" : letters.shift();
  if (!key) continue;
  const hint = Object.assign(document.createElement("kbd"), { textContent: key, ariaHidden: "true" });
  input.dataset.key = key;
  input.setAttribute("aria-keyshortcuts", key);
  input.closest("label").append(hint);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target === reference) {
    if (key === "Escape") reference.blur();
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // These keys already mean something on the element that has the focus.
  if ((key === "Enter" && target.matches("a, button")) || (key.startsWith("Arrow") && target.type === "radio")) return;
  const wanted = key.length === 1 ? key.toLowerCase() : key;
  const control = [...form.querySelectorAll("[data-key]")].find((each) => each.dataset.key === wanted);
  if (!control && key !== "/") return;
  event.preventDefault();
  // A held key must not accept instances that nobody has seen.
  if (event.repeat) return;
  if (control) control.click();
  else reference.focus();
});
