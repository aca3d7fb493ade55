"use strict";
const LISTED_AT_A_TIME = 200, MOST_IN_MATRIX = 12, MOST_CONFUSIONS = 3;
const byId = (id) => document.getElementById(id);
const findings = JSON.parse(byId("findings").textContent);
const words = findings.words;

// Strings become text nodes, so nothing in them is ever markup. Absent children are left out.
function make(tagAndClass, ...children) {
  const [tag, className] = tagAndClass.split(".");
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const count = (number) => number.toLocaleString("en");
const tile = (value, label) => make("div", make("b", value), make("span.quiet", label));
const tally = (number, noun) => tile(count(number), number === 1 ? noun : `${noun}s`);
const note = (text) => make("p.quiet", text);
const counted = (text, figure) => make("li", make("span", text), make("small", figure));

function percent(part, whole, digits = 1) {
  const most = part < whole ? 100 - 10 ** -digits : 100; // Rounding must not hide a mistake.
  return whole ? `${Math.min((100 * part) / whole, most).toFixed(digits)}%` : "–";
}

function bar(share, mark) {
  const [fill, tick] = [make("i"), make("u")];
  fill.style.width = `${100 * share}%`;
  tick.style.left = `${100 * mark}%`;
  return make("span.bar", fill, mark !== undefined && tick);
}

function table(className, headings, rows) {
  const head = make("tr", headings.filter(Boolean).map((heading) => make("th", heading)));
  const body = rows.map((cells) => make("tr", cells));
  return make("div.scroll", make(`table.${className}`, make("thead", head), make("tbody", body)));
}

function tiles(group, ...first) {
  const total = (name) => sum(group.map((word) => word[name]));
  const validated = total("validated");
  return make(
    "div.tiles",
    first,
    tally(sum(group.map((word) => word.senses.length)), "sense"),
    tally(total("labeled"), "labeled example"),
    total("pool") && tile(count(total("added")), `of ${count(total("pool"))} unlabeled ones used`),
    validated && tile(percent(total("right"), validated), "cross-validated accuracy"),
    validated && tile(percent(total("most_frequent"), validated), "most frequent sense"),
  );
}

function verdict(word) {
  if (word.senses.length === 1) return "With one sense, there is nothing to choose.";
  if (!word.validated) return word.senses[0].labeled && "Cross-validation needs examples from two texts or more.";
  if (word.right <= word.most_frequent) {
    return "This is no better than always giving the most frequent sense. More labels may help: see wsdgpu suggest.";
  }
}

const timesTaken = (sense, name) => sense.guesses.find(([guess]) => guess === name)?.[1] ?? 0;
const heldOut = (sense) => sum(sense.guesses.map(([, times]) => times));

function senseRow(word, sense) {
  const [right, all] = [timesTaken(sense, sense.name), heldOut(sense)];
  const mistakes = sense.guesses.filter(([guess]) => guess !== sense.name).slice(0, MOST_CONFUSIONS);
  const clues = sense.clues.map(([text, examples, outOf]) => counted(text, `${count(examples)} of ${count(outOf)}`));
  return [
    make("td", make("div.name", sense.name)),
    make("td", count(sense.labeled), bar(sense.labeled / word.labeled)),
    word.added && make("td", count(sense.added), bar(sense.added / word.added)),
    word.validated && make("td", percent(right, all, 0), all && make("small", `${count(right)} of ${count(all)}`)),
    word.validated && make("td", make("ul", mistakes.map(([guess, times]) => counted(guess, count(times))))),
    make("td", clues.length ? make("ul", clues) : make("small", "None stands out")),
  ];
}

function senses(word) {
  if (word.senses[0].labeled === null) {
    return [make("h3", "Senses"), make("ul", word.senses.map((sense) => make("li", sense.name)))];
  }
  const checked = word.validated ? ["Recognized", "Taken for"] : [];
  const headings = ["Sense", "Labeled", word.added && "Added", ...checked, "Telling features"];
  return [
    make("h3", "Senses"),
    note("“9 of 10” beside a feature: ten labeled examples have it, and nine of those have this sense."),
    table("senses", headings, word.senses.map((sense) => senseRow(word, sense))),
  ];
}

function confusions(word) {
  const shown = word.senses.slice(0, MOST_IN_MATRIX);
  if (shown.length < 2 || !shown.some(heldOut)) return [];
  const cell = (sense, guess) => {
    const times = timesTaken(sense, guess.name), node = make("td", times && count(times));
    const strength = times ? 8 + (47 * times) / heldOut(sense) : 0;
    node.style.background = `rgb(var(${sense === guess ? "--accent" : "--wrong"}) / ${strength}%)`;
    node.title = `${sense.name} taken for ${guess.name}: ${times}`;
    return node;
  };
  const areShort = sum(shown.map((sense) => sense.name.length)) <= 60;
  const rows = shown.map((sense, at) => [
    make("th", areShort ? sense.name : `${at + 1}. ${sense.name}`),
    shown.map((guess) => cell(sense, guess)),
  ]);
  const cut = shown.length < word.senses.length ? ` These are the ${shown.length} most frequent senses.` : "";
  return [
    make("h3", "Confusions"),
    note(`A row holds the examples of one sense, under the sense that each got when it was held out.${cut}`),
    table("confusions", [" ", ...shown.map((sense, at) => (areShort ? sense.name : `${at + 1}`))], rows),
  ];
}

function pool(word) {
  if (!word.pool) return [];
  let text = `The raw text gave ${count(word.pool)} examples. `;
  if (word.annotated !== null) text += `Lesk had a sense for ${count(word.annotated)}. `;
  text += `The expert learned from ${word.added ? count(word.added) : "none"} of them.`;
  if (word.added && word.validated && word.right_with_no_pool !== null) {
    const [without, within] = [word.right_with_no_pool, word.right].map((right) => percent(right, word.validated));
    text += ` Cross-validated accuracy is ${without} without them, and ${within} with them.`;
  }
  const largest = Math.max(...word.rounds.map(([added]) => added));
  const rows = word.rounds.map(([added, threshold, q], at) =>
    [`${at + 1}`, count(added), bar(added / largest), `${threshold}`, count(q)].map((cell) => make("td", cell)),
  );
  return [
    make("h3", "What the pool added"),
    make("p", text),
    rows.length && note("A round adds the examples whose support passes its threshold. q is their estimated worth."),
    rows.length && table("rounds", ["Round", "Added", " ", "Threshold", "q"], rows),
  ];
}

function neighbors(word) {
  if (word.neighbors === null) return [];
  const text = `With k = ${word.neighbors}, examples are compared by ${word.selected.join(", ")}.`;
  return [make("h3", "Nearest neighbors"), make("p", text)];
}

const address = (word) => `#${encodeURIComponent(word.name)}`;
const current = () => words.find((word) => address(word) === location.hash) ?? words[0];

function showWord() {
  const word = current(), remark = verdict(word);
  const parts = make(
    "div",
    make("h2", word.name),
    note(`Found as ${word.forms.join(", ")}`),
    tiles([word]),
    remark && make("p.wrong", remark),
    [senses, confusions, pool, neighbors].map((section) => section(word)),
  );
  byId("word").replaceChildren(parts);
  for (const link of byId("words").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === address(word) ? "true" : null;
  }
  if (byId("word").getBoundingClientRect().top < 0) byId("word").scrollIntoView();
}

const share = (word, right) => (word.validated ? right / word.validated : 2);
const ORDERS = {
  "By name": () => 0,
  "Lowest accuracy first": (word) => share(word, word.right),
  "Least gain on the most frequent sense": (word) => share(word, word.right - word.most_frequent),
  "Most examples first": (word) => -word.labeled,
  "Fewest examples first": (word) => word.labeled,
};

function listWords(limit) {
  const wanted = byId("search").value.trim().toLowerCase(), key = ORDERS[byId("order").value], shown = current();
  const has = (part) => part.name.toLowerCase().includes(wanted);
  const isLater = (word) => Number(!word.name.toLowerCase().startsWith(wanted));
  const found = words.filter((word) => has(word) || word.senses.some(has));
  found.sort((a, b) => key(a) - key(b) || isLater(a) - isLater(b));
  const links = found.slice(0, limit).map((word) => {
    const accuracy = word.validated ? bar(share(word, word.right), share(word, word.most_frequent)) : make("span");
    const figure = make("span", percent(word.right, word.validated, 0));
    const link = make("a", make("span.name", word.name), accuracy, figure);
    return Object.assign(link, { href: address(word), ariaCurrent: word === shown ? "true" : null });
  });
  const more = Object.assign(make("button", "Show more"), { onclick: () => listWords(2 * limit) });
  byId("words").replaceChildren(...links, ...(found.length > limit ? [more] : []));
  const legend = found.some((word) => word.validated) ? " Bars show accuracy, and ticks the most frequent sense." : "";
  byId("matches").textContent = `${count(found.length)} of ${count(words.length)} words.${legend}`;
}

byId("overview").append(
  tiles(words, tile(findings.method, "method"), tally(words.length, "word")),
  note(findings.remarks.join(" ")),
);
byId("order").append(...Object.keys(ORDERS).map((name) => make("option", name)));
byId("search").oninput = byId("order").onchange = () => {
  listWords(LISTED_AT_A_TIME);
  byId("words").scrollTop = 0;
};
byId("search").onkeydown = (event) => event.key === "Enter" && byId("words").querySelector("a")?.click();
addEventListener("hashchange", showWord);
listWords(LISTED_AT_A_TIME);
showWord();
byId("words").scrollTop = (byId("words").querySelector("[aria-current]")?.offsetTop ?? 0) - 100;
