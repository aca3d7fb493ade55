import pytest

from corpora import instances
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.labeled import read_examples

TABLE = "text,word,sense\na bank,bank,x\n"


def sample(sense=None):
    answer = f'<answer senseid="{sense}"/>' if sense else ""
    return f'<lexelt item="art.n"><instance id="1">{answer}<context><head>art</head></context></instance></lexelt>'


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def test_a_folder_of_mixed_formats(save, tmp_path, caplog):
    table = save("b.CSV", TABLE)
    for name, content in {"a.train": sample("y"), "README": "Notes", "~$b.xlsx": "", ".c.csv": ""}.items():
        save(name, content)
    assert read_examples([tmp_path, table])["senses"].to_pylist() == [["y"], ["x"]]
    assert "skipped 1 in other formats: README" in caplog.text


def test_senses_from_a_key(save):
    path = save("a.xml", sample())
    assert read_examples(path, labeled=False)["senses"].to_pylist() == [[]]
    assert read_examples(path, key=save("key", "art 1 x y\nbar 1 z\n"))["senses"].to_pylist() == [["x", "y"]]
    with pytest.raises(WsdError, match=r"a.xml, line 1: instance '1' has no sense.*--key"):
        read_examples(path)
    with pytest.raises(WsdError, match="key does not list it"):
        read_examples(path, key=save("key", "art 2 x\n"))


def test_conllu_keeps_its_senses_beside_a_key(save):
    paths = [save("a.conllu", "1\tart\tart\tNOUN\tNN\t_\t0\troot\t_\tSense=y\n\n"), save("a.xml", sample())]
    assert read_examples(paths, key=save("key", "art 1 x\n"))["senses"].to_pylist() == [["y"], ["x"]]


def test_inventories_must_overlap(save):
    first = save("a.xml", sample("x") + sample("U"))
    assert len(read_examples([first, save("b.xml", sample("x") + sample("y"))])) == 4
    with pytest.raises(WsdError, match=r"art.n is in .*a.xml and .*b.xml with no sense in common"):
        read_examples([first, save("b.xml", sample("y") + sample("U"))])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.txt", "Plain text", "another format"), ("a.xml", "", "is empty"), ("a.csv", "text,sense\n", "no instances")],
)
def test_files_with_no_examples(save, name, content, message):
    with pytest.raises(WsdError, match=f"{name}: .*{message}"):
        read_examples(save(name, content))


def test_paths_with_no_files(tmp_path):
    (tmp_path / "README").write_text("Notes")
    for paths, message in [(tmp_path, "no file in this folder"), (tmp_path / "a", "no such file"), ([], "no file")]:
        with pytest.raises(WsdError, match=message):
            read_examples(paths)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.test", sample(), True),
        ("a.csv", TABLE, True),
        ("a.csv", "text,start,end\na bank,2,6\n", True),
        ("a.jsonl", '{"text": "a <head>bank</head>"}', True),
        ("a.csv", "text,start,end\na bank,2024-01-01,2024-01-02\n", False),
        ("a.jsonl", '{"text": "<head><title>Banks</title></head>"}', False),
        ("a.jsonl", "broken", False),
        ("a.txt", "a <head>bank</head>", False),
    ],
)
def test_which_files_name_their_targets(save, name, content, expected):
    examples, _ = instances(save(name, content))
    assert bool(examples) is expected


@pytest.mark.parametrize(
    ("train", "key"),
    [
        ("senseval2/eng-lex-sample.training.xml", "senseval2/eng-lex-sample.training.key"),
        ("senseval3/EnglishLS.train", "senseval3/EnglishLS.train.key"),
    ],
)
def test_real_keys_agree_with_the_answers_in_the_files(data, train, key):
    inline, keyed = (read_examples(data(train), key=path)["senses"].to_pylist() for path in (None, data(key)))
    assert list(map(set, inline)) == list(map(set, keyed))
