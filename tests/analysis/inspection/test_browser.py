"""The report in a real browser. A page around it works its controls and writes down what they do."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import wsdgpu
from wsdgpu.analysis.inspection.page import page

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")
FLAGS = [
    *("--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files", "--virtual-time-budget=9000"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
DRIVER = """<meta charset="utf-8"><pre id="result"></pre><iframe width="1300" height="800"></iframe><script>
const frame = document.querySelector("iframe");
const event = (target, name) => new Promise((done) => target.addEventListener(name, done, { once: true }));
const open = (name) => { frame.src = name; return event(frame, "load"); };
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const follow = (act) => { const changed = event(frame.contentWindow, "hashchange"); act(); return changed; };
function set(selector, value, name) {
  all(selector)[0].value = value;
  all(selector)[0].dispatchEvent(new Event(name));
}
(async () => { const seen = {}; %s; return seen; })().then(JSON.stringify, String).then((text) => {
  document.getElementById("result").textContent = text;
});
</script>"""


def browse(folder, reports, steps):
    for name, findings in reports.items():
        (folder / f"{name}.html").write_bytes(page(findings, f"<i>{name}"))
    (folder / "driver.html").write_text(DRIVER % steps, encoding="utf-8")
    command = [BROWSER, *FLAGS, f"--user-data-dir={folder / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
    done = subprocess.run([*command, (folder / "driver.html").as_uri()], capture_output=True, timeout=120, check=True)
    assert b":CONSOLE" not in done.stderr, done.stderr  # a script's error, or something that the page tried to load
    result = html.unescape(re.search(r'<pre id="result">(.*?)</pre>', done.stdout.decode(), re.DOTALL)[1])
    assert result.startswith("{"), result
    return json.loads(result)


def test_the_page_shows_each_models_figures_and_keeps_text_as_text(tiny_model_path, hostile_model, tmp_path):
    stored = (Path(__file__).parents[2] / "stored_models").glob("*.model")
    reports = {path.stem: wsdgpu.inspect(path) for path in (tiny_model_path, *stored)}
    reports["hostile"] = wsdgpu.inspect(hostile_model)
    steps = f"""for (const name of {json.dumps(list(reports))}) {{
      await open(name + ".html");
      seen[name] = {{
        title: frame.contentDocument.title, text: all("body")[0].innerText,
        foreign: all("img, h1 i, main script").length,
        senses: texts(".senses .name"), clues: texts(".senses td:last-child li"), matrix: texts(".confusions td"),
        rounds: texts(".rounds td"),
      }};
    }}"""
    for name, seen in browse(tmp_path, reports, steps).items():
        word = reports[name].words[0]
        assert (seen["title"], seen["foreign"]) == (f"<i>{name}", 0) and not re.search(
            "undefined|null|NaN", seen["text"]
        )
        assert seen["rounds"] == [
            f"{cell:g}" if cell else ""
            for at, (added, threshold, q) in enumerate(word.rounds, 1)
            for cell in (at, added, "", threshold, q)
        ]
        if word.senses[0].labeled is None:
            assert "finance\nriver" in seen["text"] and "has no notes" in seen["text"]
            continue
        assert f"{word.right / word.validated:.1%}\ncross-validated accuracy" in seen["text"]
        assert seen["senses"] == [sense.name for sense in word.senses]
        assert seen["clues"] == ["{}{} of {}".format(*clue) for sense in word.senses for clue in sense.clues] != []
        assert seen["matrix"] == [str(row.guesses.get(one.name, "")) for row in word.senses for one in word.senses]


def test_thousands_of_words_can_be_searched_sorted_and_linked(tiny_model_path, tmp_path):
    findings = wsdgpu.inspect(tiny_model_path)
    words = [replace(findings.words[at % 2], name=f"wörd {at:04}", right=3 if at == 4321 else 9) for at in range(5000)]
    steps = """await open("many.html#w%C3%B6rd%200007");
      seen.linked = texts("h2");
      seen.nodes = all("*").length;
      all("#words button")[0].click();
      seen.listed = all("#words a").length;
      set("#search", "FLORA", "input");
      seen.bySense = texts("#matches")[0];
      set("#search", "4999", "input");
      await follow(() => all("#search")[0].dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" })));
      seen.found = texts("h2, [aria-current] .name");
      set("#search", "", "input");
      set("#order", "Lowest accuracy first", "change");
      await follow(() => all("#words a")[0].click());
      seen.worst = texts("h2, main .wrong");
      frame.width = 400;
      seen.overflow = all("html")[0].scrollWidth - all("html")[0].clientWidth"""
    seen = browse(tmp_path, {"many": replace(findings, words=words)}, steps)
    assert (seen["linked"], seen["found"], seen["listed"]) == (["wörd 0007"], ["wörd 4999"] * 2, 400)
    assert seen["bySense"].startswith("2,500 of 5,000") and seen["nodes"] < 2000 and seen["overflow"] == 0
    assert seen["worst"][0] == "wörd 4321" and "no better" in seen["worst"][1]
