// The step that ranks all responses on one skill: their letters, best first.
const SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });
const ordinal = (number) => number + SUFFIXES[ordinals.select(number)];

export function rankingStep(responses, skill, name) {
  const isThis = (row) => row.skill === skill.key;
  const labelOf = (id) => responses.find((response) => response.id === id).label;
  // Set by "=" until the next letter, which then shares the last place.
  let tying = false;

  // The places, best first, each with the ids of the responses that share it.
  function read(entries) {
    const rows = entries.ranks.filter(isThis);
    const ranks = [...new Set(rows.map(({ rank }) => rank))].sort((one, other) => one - other);
    return ranks.map((rank) => rows.filter((row) => row.rank === rank).map(({ response }) => response));
  }

  function write(entries, places) {
    const taken = places.filter((ids) => ids.length);
    const rows = taken.flatMap((ids, index) => ids.map((response) => ({ response, skill: skill.key, rank: index + 1 })));
    entries.ranks = [...entries.ranks.filter((row) => !isThis(row)), ...rows];
    tying = false;
  }

  const unranked = (entries) => {
    const ranked = read(entries).flat();
    return responses.map(({ id }) => id).filter((id) => !ranked.includes(id));
  };
  const without = (places, id) => places.map((ids) => ids.filter((each) => each !== id));
  const written = (entries, tie, then) => read(entries).map((ids) => ids.map(labelOf).join(tie)).join(then) || undefined;
  const placeRest = (entries) => write(entries, [...read(entries), unranked(entries)]);

  function toggle(entries, id) {
    const places = read(entries);
    if (places.flat().includes(id)) write(entries, without(places, id));
    else write(entries, tying ? places.with(-1, [...places.at(-1), id]) : [...places, [id]]);
  }

  return {
    group: "Ranking",
    responses: responses.map(({ id }) => id),
    name,
    title: `${name}: rank the responses, best first`,
    question: skill.question,
    options(entries) {
      const places = read(entries);
      const left = unranked(entries).length;
      const letters = responses.map(({ id, label }) => {
        const place = places.findIndex((ids) => ids.includes(id)) + 1;
        const text = place ? `${places[place - 1].length > 1 ? "tied " : ""}${ordinal(place)}` : "";
        const next = `${tying ? "tied " : ""}${ordinal(places.length + (tying ? 0 : 1))}`;
        const described = place ? `Response ${label} is ${text}. Take it out` : `Rank response ${label} ${next}`;
        return { key: label.toLowerCase(), response: id, text: text || `${next}?`, described, pressed: place > 0 };
      });
      return [
        ...letters,
        { key: "=", alias: "t", text: "Next one ties", pressed: tying, disabled: !places.length || !left, aside: true },
        { key: ".", text: places.length ? "The rest tie" : "All tie", disabled: !left, aside: true },
      ];
    },
    press(entries, { key, response }) {
      if (response) toggle(entries, response);
      else if (key === "=") tying = !tying;
      else placeRest(entries);
    },
    // The last place goes without saying. It is filled only on Enter: were it filled at once, the
    // letter of someone who types them all would land on the next skill, as its best response.
    canConclude: (entries) => unranked(entries).length === 1,
    conclude: (entries) => toggle(entries, unranked(entries)[0]),
    takeBack(entries) {
      if (tying) tying = false;
      else write(entries, without(read(entries), read(entries).flat().at(-1)));
    },
    clear: (entries) => write(entries, []),
    isDone: (entries) => !unranked(entries).length,
    mark: (entries) => written(entries, "=", " › "),
    spoken: (entries) => written(entries, " tied with ", ", then "),
  };
}
