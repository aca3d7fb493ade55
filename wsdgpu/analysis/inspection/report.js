// The model report. Its data is made in report.py, from the findings in findings.py.

const MOST_IN_MATRIX = 12;
const CONFUSIONS_SHOWN = 4; // before the others are asked for
const CLUES_AS_MEANING = 3;

const withFields = (fields, values) => Object.fromEntries(fields.map((field, at) => [field, values[at]]));
const words = data.words.map((values) => {
  const word = withFields(data.word_fields, values);
  word.senses = word.senses.map((sense) => withFields(data.sense_fields, sense));
  return word;
});

// A sense's guesses are pairs of another sense's place and a count.
const timesTaken = (sense, guess) => sense.guesses.find(([place]) => place === guess)?.[1] ?? 0;
const heldOut = (sense) => sum(sense.guesses.map(([, times]) => times));
const share = (word, right) => (word.validated ? right / word.validated : 2);

// A feature's text is English, with the user's words between quotes.
const featureText = (text) => text.split(/(?<=")(.+)(?=")/s).map((part, at) => (at % 2 ? isolated(part) : part));

function tiles(group, ...first) {
  const total = (name) => sum(group.map((word) => word[name]));
  const validated = total("validated");
  return make(
    "div.tiles",
    first,
    countTile(sum(group.map((word) => word.senses.length)), "sense"),
    countTile(total("labeled"), "labeled example"),
    total("pool") && tile(count(total("added")), `of ${count(total("pool"))} unlabeled ones used`),
    validated && tile(percent(total("right"), validated), "cross-validated accuracy"),
    validated && tile(percent(total("most_frequent"), validated), "most frequent sense"),
  );
}

function forms(word) {
  if (word.found.length) return note("Found in the labeled examples as ", listOf(word.found));
  return note("The model looks for the forms ", listOf(word.forms));
}

function verdict(word) {
  if (word.senses.length === 1) return "With one sense, there is nothing to choose.";
  if (!word.validated) return word.senses[0].labeled && "Cross-validation needs examples from two texts or more.";
  if (word.right <= word.most_frequent) {
    return "This is no better than always giving the most frequent sense. More labels may help: see wsdgpu suggest.";
  }
  return "";
}

function senseRow(word, sense, at) {
  const about = [make("h4", isolated(sense.name)), sense.meaning && make("p.meaning", isolated(sense.meaning))];
  if (sense.labeled === null) return make("div.sense", make("div", about));
  const right = timesTaken(sense, at);
  const all = heldOut(sense);
  let figures = `${count(sense.labeled)} labeled`;
  if (word.added) figures += ` · ${count(sense.added)} added from the pool`;
  if (all) figures += ` · ${count(right)} of ${count(all)} recognized when held out`;
  const clues = sense.clues.map(([text, examples, outOf]) =>
    make("li", make("span", featureText(text)), make("small", `${count(examples)} of ${count(outOf)}`)),
  );
  return make(
    "div.sense",
    make("div", about, bar(sense.labeled / (word.labeled || 1)), note(figures)),
    clues.length ? make("ul", clues) : note("No feature stands out."),
  );
}

function senses(word) {
  const key = "Beside each sense are its typical features. “9 of 10” means that ten labeled examples have the feature, and nine of those have this sense.";
  const hasClues = word.senses.some((sense) => sense.clues.length);
  return [make("h3", "Senses"), hasClues && note(key), word.senses.map((sense, at) => senseRow(word, sense, at))];
}

// With no definition, a sense's typical features are the best hint at what it means.
function meaningOf(sense) {
  if (sense.meaning) return make("p.meaning", isolated(sense.meaning));
  const clues = sense.clues.slice(0, CLUES_AS_MEANING).map(([text], at) => [at && ", ", featureText(text)]);
  return clues.length && make("p.meaning", "Goes with ", clues);
}

// Each pair of a sense and another that it was taken for, the most frequent first.
function confusedPairs(word) {
  const pairs = new Map();
  const pairOf = (sense, guess) => {
    const key = `${sense} ${guess}`;
    if (!pairs.has(key)) pairs.set(key, { sense: word.senses[sense], guess: word.senses[guess], times: 0, lines: [] });
    return pairs.get(key);
  };
  word.senses.forEach((sense, at) => {
    for (const [guess, times] of sense.guesses) if (guess !== at) pairOf(at, guess).times = times;
  });
  for (const [sense, guess, quote, place] of word.mistakes) pairOf(sense, guess).lines.push(quoteLine(quote, place));
  return [...pairs.values()].sort((a, b) => b.times - a.times || b.lines.length - a.lines.length);
}

function confusion({ sense, guess, times, lines }) {
  const howOften = times ? `Taken ${times === 1 ? "once" : `${count(times)} times`} for ` : "Taken for ";
  return make(
    "div.confusion",
    make(
      "div.sense",
      make("div", make("p", make("b", isolated(sense.name))), meaningOf(sense)),
      make("div", make("p", make("span.wrong", howOften), make("b", isolated(guess.name))), meaningOf(guess)),
    ),
    lines,
  );
}

function sentencesNote(word) {
  if (!data.has_labeled) {
    return make("p.notice", "To see the misjudged sentences, inspect again with ", make("code", "--labeled FILE"), ".");
  }
  if (word.mistakes_source === "held out") return note("The sentences are examples that were misjudged when held out.");
  if (word.mistakes_source === "model") {
    return note(
      "The counts are from cross-validation. The sentences are those of the given data that the finished model ",
      "misjudges, and it seldom misjudges an example that it learned from.",
    );
  }
  return note("The given data has no example of this word.");
}

function confusions(word) {
  const shown = confusedPairs(word).map(confusion);
  if (!shown.length) return [];
  const rest = shown.splice(CONFUSIONS_SHOWN);
  const more = rest.length && make("details.more", make("summary", counted(rest.length, "rarer confusion")), rest);
  return [make("h3", "Confusions"), sentencesNote(word), shown, more];
}

function matrix(word) {
  const shown = word.senses.slice(0, MOST_IN_MATRIX);
  if (shown.length < 2 || !shown.some(heldOut)) return [];
  const cell = (sense, at, guess) => {
    const times = timesTaken(sense, guess);
    const node = make("td", times && count(times));
    const strength = times ? 8 + (47 * times) / heldOut(sense) : 0;
    node.style.background = `rgb(var(${at === guess ? "--accent" : "--wrong"}) / ${strength}%)`;
    return node;
  };
  const rows = shown.map((sense, at) => [
    make("th", `${at + 1} `, isolated(sense.name)),
    shown.map((_, guess) => cell(sense, at, guess)),
  ]);
  const cut = shown.length < word.senses.length ? ` These are the ${shown.length} most frequent senses.` : "";
  return [
    make("h3", "All held-out answers"),
    note(`Senses are numbered in the order above. A row holds the examples of one, under the sense that each got.${cut}`),
    table("matrix", ["", ...shown.map((_, at) => `${at + 1}`)], rows),
  ];
}

function pool(word) {
  if (!word.pool) return [];
  let text = `The raw text gave ${counted(word.pool, "example")}. `;
  if (word.annotated !== null) text += `Lesk had a sense for ${count(word.annotated)}. `;
  text += `The expert learned from ${word.added ? count(word.added) : "none"} of them.`;
  if (word.added && word.validated && word.right_with_no_pool !== null) {
    const without = percent(word.right_with_no_pool, word.validated);
    text += ` Cross-validated accuracy is ${without} without them, and ${percent(word.right, word.validated)} with them.`;
  }
  const largest = Math.max(1, ...word.rounds.map(([added]) => added));
  const rows = word.rounds.map(([added, threshold, q], at) =>
    [`${at + 1}`, count(added), bar(added / largest), `${threshold}`, count(q)].map((cell) => make("td", cell)),
  );
  return [
    make("h3", "What the pool added"),
    make("p", text),
    rows.length && note("A round adds the examples whose support passes its threshold. q is their estimated worth."),
    rows.length && table("rounds", ["Round", "Added", "", "Threshold", "q"], rows),
  ];
}

function neighbors(word) {
  if (word.neighbors === null) return [];
  const text = `With k = ${word.neighbors}, examples are compared by ${word.selected.join(", ")}.`;
  return [make("h3", "Nearest neighbors"), make("p", text)];
}

const quotesExamples = words.some((word) => word.mistakes.length);

start({
  words,
  overview: [
    tiles(words, tile(data.method, "method"), countTile(words.length, "word")),
    note(quotesExamples && make("b", "This page quotes the labeled data. "), data.remarks.join(" ")),
  ],
  legend: words.some((word) => word.validated) ? "Bars show accuracy, and ticks the most frequent sense." : "",
  missing: make("p", "The model has no such word. Choose one from the list."),
  orders: {
    "By name": () => 0,
    "Lowest accuracy first": (word) => share(word, word.right),
    "Least gain on the most frequent sense": (word) => share(word, word.right - word.most_frequent),
    "Most examples first": (word) => -word.labeled,
    "Fewest examples first": (word) => word.labeled,
  },
  senseTexts: (word) => word.senses.map((sense) => sense.name),
  listed: (word) => [
    word.validated ? bar(share(word, word.right), share(word, word.most_frequent)) : make("span"),
    make("span", percent(word.right, word.validated, 0)),
  ],
  show: (word) => [
    forms(word),
    tiles([word]),
    verdict(word) && make("p.wrong", verdict(word)),
    [senses, confusions, matrix, pool, neighbors].map((section) => section(word)),
  ],
});
