"""Languages other than English: telling which one a text is in, and the inflected forms of its words."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import strings
from wsdgpu.core.errors import WsdError
from wsdgpu.text.lexicon import lexicon_forms

ENGLISH_NAMES = re.compile(r"en(g|glish|[-_].*)?")
# The lemmatizer's codes for some that the identifier has.
LEMMATIZER_CODES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}

SAMPLE_TEXTS = 200
SAMPLE_CHARACTERS = 300  # of each
# Text is English, with no need to ask the identifier, if the English lexicon has this share of its longer words.
ENGLISH_SHARE = 0.7
LEAST_WORD_LENGTH = 3
LEAST_CONFIDENCE = 0.9
_LETTERS = re.compile(r"\b[^\W\d_]+\b")


def identify_language(texts: Iterable[str]) -> str:
    """Return the code of the language that some texts are in. In doubt it is English."""
    sample = " ".join(text[:SAMPLE_CHARACTERS] for text in islice(texts, SAMPLE_TEXTS))
    words = [word for word in _LETTERS.findall(sample.lower()) if len(word) >= LEAST_WORD_LENGTH or not word.isascii()]
    english_words = _count_known(words, lexicon_forms())
    if english_words >= ENGLISH_SHARE * len(words):
        return "en"
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    language, confidence = identifier.classify(sample)
    if sum(map(str.isascii, words)) < len(words) / 2:
        return language  # Whichever it is, it is not English.
    if has_lemmatizer(language):
        # Short or technical English can look like Latin or Danish, but then their dictionaries lack its words.
        own_words = _count_known(words, _dictionary(language)["form"])
        return language if own_words > max(english_words, len(words) / 2) else "en"
    return language if confidence >= LEAST_CONFIDENCE and english_words < len(words) / 4 and language != "zxx" else "en"


def _count_known(words: list[str], known: pa.Array) -> int:
    """The few words are hashed, and not the large dictionary."""
    found = set(known.filter(pc.is_in(known, strings(words))).to_pylist())
    return sum(word in found for word in words)


def language_code(name: str) -> str:
    """Return `de` for `DE` or `de-AT`. Raises WsdError if it is no language that the libraries know."""
    code = re.split("[-_]", name.lower())[0]
    if ENGLISH_NAMES.fullmatch(code):
        return "en"
    if not has_lemmatizer(code):
        from py3langid import rank

        if code not in dict(rank("")):
            raise WsdError(f"{name!r} is no language's code. Give one such as en, es, de, ru or zh, or auto or neutral")
    return code


def has_lemmatizer(language: str) -> bool:
    """Whether the inflected forms of a language's words are known."""
    if not language:
        return False
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return LEMMATIZER_CODES.get(language, language) in SUPPORTED_LANGUAGES


def inflected_forms(lemma: str, language: str) -> set[str]:
    """Return a lower-case lemma with its inflected forms. In a phrase, any one or two words may be inflected."""
    if not has_lemmatizer(language):
        return {lemma}
    words = lemma.split(" ")
    if len(words) == 1:
        dictionary = _dictionary(language)
        return {lemma, *dictionary["form"].filter(pc.equal(dictionary["lemma"], lemma)).to_pylist()}
    # An adjective agrees with its noun, and is listed under another form than the phrase has.
    choices = [inflected_forms(word, language) | inflected_forms(lemma_of(word, language), language) for word in words]
    phrases = {lemma}
    for place in range(len(words) - 1):
        for first in choices[place]:
            phrases.update(
                " ".join([*words[:place], first, second, *words[place + 2 :]]) for second in choices[place + 1]
            )
    return phrases


def lemma_of(form: str, language: str) -> str:
    """Return the lower-case lemma of a form as it is written."""
    if not has_lemmatizer(language) or " " in form:
        return form.lower()
    from simplemma import lemmatize

    return lemmatize(form, LEMMATIZER_CODES.get(language, language)).lower()


@lru_cache(maxsize=1)
def _dictionary(language: str) -> pa.Table:
    """The lemmatizer's `form` and `lemma` pairs, in lower case. It can look up only the lemma of a form."""
    from simplemma.strategies import DefaultDictionaryFactory

    lemmas = DefaultDictionaryFactory().get_dictionary(LEMMATIZER_CODES.get(language, language))
    return pa.table({"form": pc.utf8_lower(strings(lemmas)), "lemma": pc.utf8_lower(strings(lemmas.values()))})
