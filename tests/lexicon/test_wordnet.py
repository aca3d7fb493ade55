import shutil

import pytest

from damage import read_damaged
from wordnets import MONEY, SHORE, write_wordnet
from wsdgpu import WsdError
from wsdgpu.lexicon import wordnet as reader
from wsdgpu.lexicon.dictionary import Entry, read_dictionary
from wsdgpu.lexicon.wordnet import Sense, Synset, WordNet

MAPPING = """<lexelt item="add.v">
<sense id="1" wn="add%2:30:00::;add%2:40:00::" synset="add tot_up " gloss="to join. "Add it" ; "Add R&amp;D""/>
<sense id="add%2:31:00::" source="wn" synset="add" gloss="(to sum, as in x = y + z)"/>
</lexelt>
"""


@pytest.mark.parametrize("inside", ["", "dict", "corpora/wordnet"])
def test_each_distribution_is_found(tmp_path, inside):
    write_wordnet(tmp_path / inside)
    wordnet = WordNet(tmp_path)
    assert wordnet.senses_of("bank", "vn") == [Sense(MONEY, "bank", "n", 0, 1, 0), Sense(SHORE, "bank", "n", 1, 2, 1)]
    assert wordnet.synsets[0] == Synset(("bank",), "a firm that lends money", ("the bank lent cash",), (("@", 2),))


def test_nltks_zip_file_is_found_and_a_missing_wordnet_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_USUAL_PLACES", ())
    for name in ("WNHOME", "WNSEARCHDIR", "NLTK_DATA"):
        monkeypatch.setenv(name, str(tmp_path / "nltk"))
    with pytest.raises(WsdError, match="wordnet-base"):
        WordNet()
    folder = write_wordnet(tmp_path / "wordnet")
    shutil.make_archive(tmp_path / "nltk/corpora/wordnet", "zip", tmp_path, "wordnet")
    assert WordNet().synsets == WordNet(folder).synsets
    (folder / "index.sense").unlink()
    with pytest.raises(WsdError, match=r"lacks index\.sense.*wordnet-sense-index"):
        WordNet(folder)


@pytest.mark.parametrize("name", ["data.noun", "index.sense", "wordnet.zip"])
def test_damage_gives_a_message(tmp_path, name):
    folder = write_wordnet(tmp_path / "wordnet")
    shutil.make_archive(folder / "zipped/wordnet", "zip", tmp_path, "wordnet")
    folder = folder / "zipped" if name.endswith("zip") else folder
    assert 0 < len(list(read_damaged(folder / name, lambda _: WordNet(folder), rounds=150))) < 150


def test_the_real_database(data):
    wordnet = WordNet(data("wordnet-3.0"))
    assert (len(wordnet.synsets), len(wordnet.senses)) == (117_659, 206_941)
    first = wordnet.senses_of("bank", "n")[0]
    assert (first.key, first.tag_count) == ("bank%1:17:01::", 25)
    [slope] = [wordnet.synsets[other] for symbol, other in wordnet.synsets[first.synset].pointers if symbol == "@"]
    assert slope.lemmas == ("slope", "incline", "side")
    entries = read_dictionary(data("senseval3/EnglishLS.dictionary.mapping.xml"))
    assert len(entries) == 369 and all(entry.gloss for entry in entries)


def test_a_dictionary_is_the_mapping_file_or_a_table(tmp_path):
    (tmp_path / "map.xml").write_text(MAPPING)
    assert read_dictionary(tmp_path / "map.xml") == [
        Entry("add.v", "1", ("add%2:30:00::", "add%2:40:00::"), ("add", "tot-up"), 'to join. "Add it" ; "Add R&D"'),
        Entry("add.v", "add%2:31:00::", ("add%2:31:00::",), ("add",), "(to sum, as in x = y + z)"),
    ]
    assert 0 < len(list(read_damaged(tmp_path / "map.xml", read_dictionary))) < 400
    (tmp_path / "senses.csv").write_text("My senses\nWord;Sense;Gloss\nBank;01;a shore\n")
    assert read_dictionary(tmp_path / "senses.csv") == [Entry("bank", "01", ("01",), (), "a shore")]
    (tmp_path / "senses.csv").write_text("word,sense,gloss\nbank,a,a shore\nbank,a,a firm\n")
    with pytest.raises(WsdError, match=r"line 3: .* twice"):
        read_dictionary(tmp_path / "senses.csv")
