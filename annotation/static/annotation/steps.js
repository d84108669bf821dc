// An assignment as the list of questions that a labeler steps through. Each step reads and writes its own answer.
const NOT_APPLICABLE = { key: "n", value: "N/A", text: "N/A: the skill does not apply here", aside: true };
const QUESTION_NOT_APPLICABLE = { ...NOT_APPLICABLE, text: "N/A: the question does not apply here" };

// A ten-point scale ends on the 0 key.
const levelOption = ({ score, text }) => ({ key: String(score % 10), label: String(score), value: score, text });

// Several subquestions can share a skill, so their numbers tell them apart. The number leads, as long names are cut.
export const nameOf = ({ name, number }) => (number ? `${number}. ${name}` : name);

export function stepsOf(sheet) {
  const scoring = sheet.responses.flatMap((response) => sheet.skills.map((skill) => scoreStep(response, skill)));
  return [...scoring, ...sheet.questions.map(questionStep)];
}

function scoreStep(response, skill) {
  const isThis = (entry) => entry.response === response.id && entry.skill === skill.key;
  return {
    group: response.label,
    responses: [response.id],
    name: nameOf(skill),
    title: `${skill.number ? `Question ${skill.number}: ` : ""}${skill.name} of response ${response.label}`,
    question: skill.question,
    options: [...skill.levels.map(levelOption), skill.number ? QUESTION_NOT_APPLICABLE : NOT_APPLICABLE],
    read: (entries) => entries.scores.find(isThis)?.score,
    write(entries, score) {
      entries.scores = entries.scores.filter((entry) => !isThis(entry));
      if (score !== undefined) entries.scores.push({ response: response.id, skill: skill.key, score });
    },
  };
}

function questionStep({ key, name, question, options }) {
  return {
    group: "Instruction",
    responses: [],
    name,
    title: name,
    question,
    options: options.map((option, index) => ({ ...option, key: String(index + 1) })),
    read: (entries) => entries[key] ?? undefined,
    write: (entries, value) => (entries[key] = value ?? null),
  };
}
