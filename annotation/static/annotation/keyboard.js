// Which key an event means, whatever the keyboard's layout.
export function keyOf({ key, code, shiftKey }, isTaken) {
  const character = key.length === 1 ? key.toLowerCase() : key;
  if (shiftKey || isTaken(character)) return character;
  // Digits may need Shift, and letters may not be Latin, so the key's place counts as well as its character.
  const isOtherScript = /^(?!\p{Script=Latin})\p{L}$/u.test(character);
  return code.match(isOtherScript ? /^(?:Digit|Key)(.)$/ : /^Digit(.)$/)?.[1].toLowerCase() ?? character;
}
