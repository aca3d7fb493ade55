"""Small WordNet databases, written as the real files are."""

from collections import Counter

FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# Part of speech, lemmas, gloss, and pointers as symbols and places in this list.
SMALL = [
    ("n", "bank", 'a firm that lends money; "the bank lent cash"', [("@", 2)]),
    ("n", "bank shore", 'sloping land beside flowing water; "reeds grew on the bank"', []),
    ("n", "firm", "a business", [("~", 0)]),
    ("n", "cash loan", "money that a firm lends", []),
    ("n", "river", "flowing water", []),
    ("n", "plant", "a business building", [("@", 2)]),
    ("n", "plant reed", "a thing that grows beside flowing water", []),
    ("v", "lend", "give money", []),
]
MONEY, SHORE, FACTORY, FLORA = "bank%1:00:00::", "bank%1:00:01::", "plant%1:00:00::", "plant%1:00:01::"


def write_wordnet(folder, synsets=SMALL):
    folder.mkdir(parents=True, exist_ok=True)
    lines, index, numbers = {pos: ["  1 A licence is indented.  "] for pos in FILES}, [], Counter()
    for place, (pos, lemmas, gloss, pointers) in enumerate(synsets):
        words = [f"{lemma} 0" for lemma in lemmas.split()]
        links = [f"{symbol} {other:08} {synsets[other][0]} 0000" for symbol, other in pointers]
        head = [f"{place:08} 00 {pos} {len(words):02x}", *words, f"{len(links):03}", *links]
        lines[pos].append(f"{' '.join(head)} | {gloss}  ")
        for lemma in lemmas.lower().split():
            key = f"{lemma}%{list(FILES).index(pos) + 1}:00:{numbers[lemma, pos]:02}::"
            numbers[lemma, pos] += 1
            index.append(f"{key} {place:08} {numbers[lemma, pos]} {place}")
    for pos, name in FILES.items():
        (folder / f"data.{name}").write_text("\n".join(lines[pos]) + "\n")
    (folder / "index.sense").write_text("\n".join(sorted(index)) + "\n")
    (folder / "lexnames").write_text("00\tall.things\t1\n")
    return folder
