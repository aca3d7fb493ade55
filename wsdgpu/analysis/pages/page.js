"use strict";
// What both reports share: making elements, the list of words, and lines of a concordance.

const LISTED_AT_A_TIME = 200;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(document.querySelector('script[type="application/json"]').textContent);

// Makes an element from a name such as "p.quiet". Strings become text nodes, so nothing in them is ever markup.
// Children that are false, null, 0 or empty are left out.
function make(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(9).filter(Boolean));
  return node;
}

// Users' text goes in here, so that its direction of writing does not reorder what stands around it.
const isolated = (text) => make("bdi", text);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const count = (number) => numberFormat.format(number);
const plural = (number, noun) => (number === 1 ? noun : `${noun}s`);
const counted = (number, noun) => `${count(number)} ${plural(number, noun)}`;
const tile = (value, label) => make("div", make("b", value), make("span.quiet", label));
const countTile = (number, noun) => tile(count(number), plural(number, noun));
const note = (...parts) => make("p.quiet", parts);
const listOf = (texts) => texts.map((text, at) => [at && ", ", isolated(text)]);

// Rounding must not turn "nearly all" into 100%, nor "a few" into 0%.
function percent(part, whole = 1, digits = 1) {
  if (!whole) return "–";
  const step = 10 ** -digits;
  const value = (100 * part) / whole;
  if (value > 0 && value < step / 2) return `<${step.toFixed(digits)}%`;
  return `${Math.min(value, part < whole ? 100 - step : 100).toFixed(digits)}%`;
}

// A bar filled to `share`, perhaps with a mark from `low` to `high`. All three run from 0 to 1.
function bar(share, low, high = low) {
  const fill = make("i");
  fill.style.width = `${100 * share}%`;
  const mark = make("u");
  mark.style.left = `${100 * low}%`;
  mark.style.width = `${100 * (high - low)}%`;
  return make("span.bar", fill, low !== undefined && mark);
}

function table(className, headings, rows) {
  const head = make("tr", headings.map((heading) => make("th", heading)));
  const body = rows.map((cells) => make("tr", cells));
  return make("div.scroll", make(`table.${className}`, make("thead", head), make("tbody", body)));
}

// One line of a concordance, with the word in the middle. It opens to show the whole quote and where it is from.
function quoteLine([before, word, after], place, badge) {
  const parts = [make("span.before", make("span", before)), make("mark", word), make("span.after", after)];
  const line = make("span.line", parts);
  const firstLetter = `${word}${before}${after}`.match(/\p{L}/u)?.[0] ?? "";
  line.dir = RIGHT_TO_LEFT.test(firstLetter) ? "rtl" : "ltr";
  return make("details.quote", make("summary", line, badge), place && note("From ", isolated(place)));
}

const address = (word) => `#${encodeURIComponent(word.name.toWellFormed())}`;

function nameInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1); // It has a % that is no escape.
  }
}

// The word that the address names, as "bank.n" or "bank". With no name it is the first, and with a wrong one undefined.
function currentWord(words) {
  const name = nameInAddress();
  if (!name) return words[0];
  const lower = name.toLowerCase();
  const isMeant = (word) => [lower, ...[..."nvar"].map((pos) => `${lower}.${pos}`)].includes(word.name.toLowerCase());
  return words.find((word) => word.name === name) ?? words.find(isMeant);
}

const listedLinks = () => [...byId("words").querySelectorAll("a")];

// Only one link of the list is a stop for the Tab key. The arrow keys move among the others.
function makeTabStop(chosen) {
  for (const link of listedLinks()) link.tabIndex = link === chosen ? 0 : -1;
}

function markCurrent(report) {
  const word = currentWord(report.words);
  const links = listedLinks();
  const current = links.find((link) => word && link.getAttribute("href") === address(word));
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
  makeTabStop(current ?? links[0]);
}

function showWord(report) {
  const word = currentWord(report.words);
  const missing = nameInAddress() ? ["No word “", isolated(nameInAddress()), "”"] : "No words";
  const parts = word ? [make("h2", isolated(word.name)), report.show(word)] : [make("h2", missing), report.missing];
  byId("word").replaceChildren(make("div", parts));
  markCurrent(report);
}

// On a phone the word lies below the list. On a wide screen its top may have scrolled away.
function revealWord() {
  const top = byId("word").getBoundingClientRect().top;
  if (top < 0 || top >= byId("words").getBoundingClientRect().bottom) byId("word").scrollIntoView();
}

function matchingWords(report) {
  const wanted = byId("search").value.trim().toLowerCase();
  const orderKey = report.orders[byId("order").value];
  const found = [];
  for (const word of report.words) {
    const name = word.name.toLowerCase();
    const tests = [name === wanted || name.startsWith(`${wanted}.`), name.startsWith(wanted), name.includes(wanted)];
    const closeness = wanted ? [...tests, true].indexOf(true) : 0;
    if (name.includes(wanted) || report.senseTexts(word).some((text) => text.toLowerCase().includes(wanted))) {
      found.push({ word, closeness, key: orderKey(word) });
    }
  }
  found.sort((a, b) => a.closeness - b.closeness || (a.key > b.key) - (a.key < b.key));
  return found.map((match) => match.word);
}

function listWords(report, limit) {
  const found = matchingWords(report);
  const links = found.slice(0, limit).map((word) => {
    const link = make("a", make("span.name", isolated(word.name)), report.listed(word));
    link.href = address(word);
    return link;
  });
  const more = make("button", "Show more");
  more.addEventListener("click", () => {
    listWords(report, 2 * limit);
    listedLinks()[limit].focus();
  });
  byId("words").replaceChildren(...links, ...(found.length > limit ? [more] : []));
  const legend = found.length ? report.legend : "";
  byId("matches").textContent = `${count(found.length)} of ${counted(report.words.length, "word")}. ${legend}`;
  markCurrent(report);
}

function onSearchKey(event) {
  const first = listedLinks()[0];
  if (event.isComposing || !first) return;
  if (event.key === "Enter") first.click();
  if (event.key === "ArrowDown") {
    event.preventDefault();
    first.focus();
  }
}

function onListKey(event) {
  const links = listedLinks();
  const at = links.indexOf(document.activeElement);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (at < 0 || next === undefined) return;
  event.preventDefault();
  (next < 0 ? byId("search") : (links[next] ?? byId("words").querySelector("button")))?.focus();
}

function onPageKey(event) {
  if (event.key !== "/" || event.target === byId("search") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("search").select();
  byId("search").focus();
}

// Draws a report, which has:
//   words             objects that each have a `name`
//   overview, legend  what stands under the title, and what explains the list's bars
//   missing           what to say of a word that is not among them
//   orders            for each order of the list, a function from a word to what it is sorted by
//   senseTexts(word)  the strings to search besides the word's name
//   listed(word)      a bar and a figure for the list
//   show(word)        the word's own elements
function start(report) {
  const listAnew = () => {
    listWords(report, LISTED_AT_A_TIME);
    byId("words").scrollTop = 0;
  };
  byId("overview").append(make("div", report.overview));
  byId("order").append(...Object.keys(report.orders).map((name) => make("option", name)));
  byId("order").addEventListener("change", listAnew);
  byId("search").addEventListener("input", listAnew);
  byId("search").addEventListener("keydown", onSearchKey);
  byId("words").addEventListener("keydown", onListKey);
  byId("words").addEventListener("focusin", (event) => event.target.matches("a") && makeTabStop(event.target));
  byId("words").addEventListener("click", (event) => event.target.closest("a[aria-current]") && revealWord());
  addEventListener("keydown", onPageKey);
  addEventListener("hashchange", () => {
    showWord(report);
    revealWord();
  });
  listAnew();
  showWord(report);
  byId("words").scrollTop = (byId("words").querySelector("[aria-current]")?.offsetTop ?? 0) - 100;
  if (nameInAddress()) revealWord();
}

