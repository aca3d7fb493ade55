from wsdgpu.core.arrays import strings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features import symbolic
from wsdgpu.features.sparse import REACH
from wsdgpu.formats.tables.frames import to_arrow
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, examples_from_table
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu_kernels.features.symbols import NAMES
from wsdgpu_kernels.text.tagset import TAGS


def features(device, *texts):
    """The features of each text's marked word, as the words and tags that they stand for."""
    pipeline = Pipeline(ENGLISH, device)
    table = examples_from_table(to_arrow(list(texts)), DEFAULT_COLUMNS, labeled=False)
    words = "".join(letter if letter.isalpha() else " " for letter in " ".join(texts).lower()).split()
    spelled = dict(zip((pipeline.tokenizer.spell_whole(strings(words)).word >> 32).tolist(), words, strict=True))
    return [
        [
            (TAGS[value] if name.startswith("CP") else spelled.get(value)) or "_"
            for name, value in zip(NAMES, row, strict=True)
        ]
        for row in symbolic.of_examples(pipeline, table, Stopwatch()).tolist()
    ]


def test_table_1_without_punctuation(cpu):
    [row] = features(cpu, 'The man from Ohio robbed the "<head>Bank</head>", sadly. He lives in a cell.')
    assert " ".join(row[:7]) == "ohio robbed the bank sadly he lives"
    assert (row[7:10], row[11:14]) == (["NNP", "VBD", "DT"], ["RB", "PRP", "VBZ"])
    assert " ".join(row[14:]) == "cell ohio lives robbed in from"


def test_features_stay_in_their_text_and_within_reach(cpu):
    near, alone, far = features(
        cpu, *("<head>bank</head>" + " ," * commas + " house" * bool(commas) for commas in (REACH - 1, 0, REACH))
    )
    assert near[NAMES.index("NA")] == "house"
    assert alone.count("_") == far.count("_") == 18
