// The corpus report. Its data is made in report.py.

const COLORS = 6; // The senses after these share one color.
const MOST_LABELS = 12; // under a chart of columns
const LEAST_RECORDS_TO_RANK = 20; // Fewer would top the orders by evenness and probability by chance.

const colorOf = (at) => `c${Math.min(at, COLORS)}`;
const swatch = (at) => make(`span.swatch.${colorOf(at)}`);

for (const word of data.words) {
  word.senses = word.senses.map(([key, records, low, high, expected, probability], at) => {
    const [synset, gloss] = word.meanings?.[at] ?? ["", ""];
    return { at, key, name: synset || key, gloss, records, low, high, expected, probability };
  });
  word.records = sum(word.senses.map((sense) => sense.records));
  word.others = word.records - word.senses[0].records;
  const isRated = word.senses.every((sense) => sense.probability !== null);
  word.probability = isRated ? sum(word.senses.map((sense) => sense.probability * sense.records)) / word.records : null;
}

// One bar, divided among the senses by their counts.
function stack(counts) {
  const merged = [...counts.slice(0, COLORS), sum(counts.slice(COLORS))];
  const pieces = merged.map((records, at) => {
    const piece = make(`i.${colorOf(at)}`);
    piece.style.flexGrow = records;
    return records && piece;
  });
  return make("span.stack", pieces);
}

// Shows the commonest senses, and the others on request.
function folded(word, draw) {
  const isLong = word.senses.length > COLORS + 1;
  const drawn = word.senses.map(draw);
  const rest = isLong ? drawn.splice(COLORS).filter(Boolean) : [];
  return [drawn, rest.length && make("details.more", make("summary", counted(rest.length, "rarer sense")), rest)];
}

function senseRow(word, sense) {
  const title = make("h4", swatch(sense.at), isolated(sense.name));
  if (sense.name !== sense.key) title.append(make("small", isolated(sense.key)));
  let figures = `${counted(sense.records, "record")} · ${percent(sense.low)} to ${percent(sense.high)}`;
  if (sense.expected !== null) figures += ` · ${count(sense.expected)} expected`;
  return make(
    `div.sense.${colorOf(sense.at)}`,
    make("div", title, sense.gloss && make("p.meaning", isolated(sense.gloss))),
    make(
      "div.share",
      make("b", percent(sense.records, word.records)),
      bar(sense.records / word.records, sense.low, sense.high),
      make("small", figures),
    ),
  );
}

function shares(word) {
  const expected = word.probability === null ? "" : " “Expected” sums its probabilities.";
  return [
    make("h3", data.level === "sense" ? "Senses" : "Supersenses"),
    note(`Each share has a 95% interval, which allows for chance but not for the model's mistakes.${expected}`),
    folded(word, (sense) => senseRow(word, sense)),
  ];
}

const askForWord = (what) =>
  make("p.notice", `To keep this page small, it has no ${what} for this word. Count again with `, make("code", "--word"), ".");

function partsChart(word) {
  const longest = Math.max(...word.parts.map(([name]) => name.length));
  const labelEvery = Math.ceil(word.parts.length / (longest > 5 ? MOST_LABELS / 2 : 1.5 * MOST_LABELS));
  const parts = word.parts.map(([name, counts], at) => {
    const total = sum(counts);
    const kind = at % labelEvery ? "div.part.unnamed" : "div.part";
    const part = make(kind, make("span", isolated(name)), stack(counts), make("small", count(total)));
    const lines = word.senses.map((sense) => counts[sense.at] && `${sense.name}: ${percent(counts[sense.at], total)}`);
    part.title = [`${name}: ${counted(total, "record")}`, ...lines.filter(Boolean)].join("\n");
    return part;
  });
  const chart = make("div.parts", parts);
  chart.classList.toggle("ordered", data.is_ordered && longest <= 20);
  chart.classList.toggle("dense", labelEvery > 1);
  chart.role = "img";
  chart.ariaLabel = "A chart of the senses' shares. Its figures follow as a table.";
  return chart;
}

function partsTable(word) {
  const details = make("details.more", make("summary", "The figures as a table"));
  const fill = () => {
    const headings = [isolated(data.by), ...word.senses.map((sense) => isolated(sense.name))];
    const rows = word.parts.map(([name, counts]) => [
      make("th", isolated(name)),
      counts.map((records) => make("td", `${count(records)} (${percent(records, sum(counts), 0)})`)),
    ]);
    details.append(table("figures", headings, rows));
  };
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function change(word) {
  if (!data.by) return [];
  const heading = make("h3", "By ", isolated(data.by));
  if (!word.parts) return [heading, askForWord("chart")];
  const legend = word.senses.slice(0, COLORS + 1).map((sense) => {
    const isRest = sense.at === COLORS && word.senses.length > COLORS + 1;
    return make("span", swatch(sense.at), isRest ? "all others" : isolated(sense.name));
  });
  const isCut = word.all_parts > word.parts.length;
  return [
    heading,
    isCut && note(`These are the ${word.parts.length} of ${count(word.all_parts)} that have the most records.`),
    make("div.legend", legend),
    partsChart(word),
    partsTable(word),
  ];
}

function sampleLine([before, text, after, probability, doc]) {
  const kind = probability < data.sure_from ? "doubtful" : "sure";
  const badge = probability !== null && make(`small.badge.${kind}`, `${kind} ${percent(probability, 1, 0)}`);
  return quoteLine([before, text, after], doc === "-" ? "" : doc, badge);
}

function concordance(word) {
  const heading = make("h3", "Sentences");
  if (!data.has_sentences) {
    const advice = ["To see sentences here, give the text that was labeled as ", make("code", "--corpus PATH")];
    return [heading, make("p.notice", advice, ", or label it again with ", make("code", "--sentence"), ".")];
  }
  if (!word.samples) return [heading, askForWord("sentences")];
  const group = (sense) => {
    const lines = word.samples[sense.at].map(sampleLine);
    const title = make("p", swatch(sense.at), make("b", isolated(sense.name)), make("span.meaning", isolated(sense.gloss)));
    return make(`div.group.${colorOf(sense.at)}`, title, lines.length ? lines : note("No sentence was found."));
  };
  const rule = `A record is doubtful if its probability is below ${percent(data.sure_from, 1, 0)}.`;
  return [heading, note(`Drawn at random from the sure records and the doubtful ones. ${rule}`), folded(word, group)];
}

function summaryOf(word) {
  const probability = word.probability === null ? "" : `, with a mean probability of ${percent(word.probability, 1, 0)}`;
  return note(`${counted(word.records, "record")} in ${counted(word.senses.length, data.level)}${probability}`);
}

function overview() {
  const isCut = data.words.length < data.all_words;
  return [
    make(
      "div.tiles",
      countTile(data.records, "record"),
      countTile(data.all_words, "word"),
      tile(count(data.ambiguous_words), `with several ${data.level}s`),
      countTile(data.all_senses, data.level),
    ),
    note(
      data.has_sentences
        ? [make("b", "This page quotes the corpus."), " Share it only with those who may read that."]
        : "This page quotes no sentence of the corpus.",
      " A model chose the senses, and some will be wrong.",
      isCut && ` The ${count(data.words.length)} most ambiguous words are listed.`,
    ),
  ];
}

const ifFrequent = (word, key) => (word.records >= LEAST_RECORDS_TO_RANK ? key : 2 + key);

start({
  words: data.words,
  overview: overview(),
  legend: "Bars show the shares of the senses.",
  missing: make(
    "p",
    data.words.length < data.all_words
      ? ["The records lack it, or it is not among the words listed. To see, count again with ", make("code", "--word"), "."]
      : "The records have no such word.",
  ),
  orders: {
    "Most ambiguous first": (word) => -word.others,
    "Most evenly divided first": (word) => ifFrequent(word, 1 - word.others / word.records),
    "Lowest probability first": (word) => ifFrequent(word, word.probability ?? 1),
    "Most records first": (word) => -word.records,
    "By name": (word) => word.name.toLowerCase(),
  },
  senseTexts: (word) => word.senses.flatMap((sense) => [sense.key, sense.name]),
  listed: (word) => [stack(word.senses.map((sense) => sense.records)), make("span", count(word.records))],
  show: (word) => [summaryOf(word), shares(word), change(word), concordance(word)],
});
