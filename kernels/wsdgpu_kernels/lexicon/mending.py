"""Putting together what the tokenizer cuts apart: addresses, and words that a hyphen breaks."""

from wsdgpu_kernels.core.hashing import MISSING, absorb, mix
from wsdgpu_kernels.kernel import I32, I64, U8, int64, per_item, uint64
from wsdgpu_kernels.lexicon.lexemes import NOUN, PERSON, UNKNOWN_ROW, VERB, Lexemes, base_row, longer_row, row_of
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tokens import CODE_BITS, DIGIT, KIND, LOWER, MARK, SPACE, UPPER, Alphabet, decode

AT_SIGN, SLASH, BACKSLASH, PERIOD, COLON, HYPHEN, NEWLINE = (ord(character) for character in "@/\\.:-\n")
SOFT_HYPHEN = 0xC2AD  # in UTF-8
# The ASCII characters besides letters and digits that an address may hold, as bits of two numbers.
ADDRESS_MARKS = "#%&+-./:=?@\\_~"
LOW_MARKS = sum(1 << ord(mark) - 32 for mark in ADDRESS_MARKS if ord(mark) < 80)
HIGH_MARKS = sum(1 << ord(mark) - 80 for mark in ADDRESS_MARKS if ord(mark) >= 80)


def plain_word(text: U8, start: int, end: int, alphabet: Alphabet) -> int:
    """Hash `text[start:end]` as the tokenizer hashes a word, but without its accents, hyphens and spaces."""
    word = int64(0)
    while start < end:
        code, start = decode(text, start)
        parts = alphabet.folded[code] if code < len(alphabet.folded) else code
        while parts:
            part = parts & (2**CODE_BITS - 1)
            parts >>= CODE_BITS
            kind = alphabet.kind[part]
            if kind != MARK and kind != SPACE and part != HYPHEN:
                word = absorb(word, part)
    return mix(word, 1)


def is_alphanumeric(tokens: Tokens, at: int) -> bool:
    """Return whether a token begins with a letter or digit."""
    return tokens.shape[uint64(at)] & KIND <= DIGIT


def fits_address(text: U8, start: I32, tokens: Tokens, at: int) -> bool:
    """Return whether an address may hold a token."""
    code = int64(text[start[at]])
    if is_alphanumeric(tokens, at):
        return True
    return 32 <= code < 128 and (LOW_MARKS >> code - 32 if code < 80 else HIGH_MARKS >> code - 80) & 1 != 0


def extends_run(text: U8, start: I32, end: I32, tokens: Tokens, opens_document: U8, at: int) -> bool:
    """Return whether a token touches the one before it, and an address may hold both."""
    if opens_document[uint64(at)] or start[uint64(at)] != end[uint64(at - 1)]:
        return False
    return fits_address(text, start, tokens, at) and fits_address(text, start, tokens, at - 1)


def is_address(text: U8, start: I32, tokens: Tokens, endings: I64, first: int, last: int) -> bool:
    """Return whether touching tokens are an address of mail or the web, a user's handle, or a file's name or path."""
    slashes = 0
    for at in range(first, last):
        mark = text[start[at]]
        slashes += int64(mark == SLASH)
        if mark == AT_SIGN and tokens.shape[at + 1] & KIND <= UPPER:
            return True
        if mark == COLON and (text[start[at + 1]] == SLASH or text[start[at + 1]] == BACKSLASH):
            return True
        if mark == PERIOD and at > first:
            if tokens.word[at - 1] == endings[0]:
                return True
            for ending in range(1, len(endings)):
                if tokens.word[at + 1] == endings[ending]:
                    return True
    return slashes >= 2 and not is_alphanumeric(tokens, first)


def spells_word(lexemes: Lexemes, row: int) -> bool:
    """Return whether a row is a word of WordNet or an inflection of one."""
    is_word = False
    for pos in range(PERSON):
        is_word = is_word or lexemes.entries[row, pos] != MISSING or base_row(lexemes, row, pos) != UNKNOWN_ROW
    return is_word


def is_ambiguous(lexemes: Lexemes, row: int) -> bool:
    """Return whether a row's noun or verb, or one that it is an inflection of, has several senses."""
    most_senses = 0
    for pos in (NOUN, VERB):
        for word in (lexemes.entries[row, pos], lexemes.entries[base_row(lexemes, row, pos), pos]):
            if word != MISSING:
                most_senses = max(most_senses, lexemes.first_sense[word + 1] - lexemes.first_sense[word])
    return most_senses > 1


def newlines_after(text: U8, start: I32, end: I32, token: int) -> int:
    """Return the number of line ends between a token and the next."""
    newlines = 0
    for at in range(end[token], start[token + 1]):
        newlines += int64(text[at] == NEWLINE)
    return newlines


def is_broken_word(
    text: U8, start: I32, end: I32, tokens: Tokens, alphabet: Alphabet, lexemes: Lexemes, hyphen: int
) -> bool:
    """Return whether the tokens on both sides of a hyphen are one word, as in "re-read", or at the end of a line."""
    before = hyphen - 1
    after = hyphen + 1
    if end[before] != start[hyphen] or tokens.shape[before] & KIND > UPPER or tokens.shape[after] & KIND > UPPER:
        return False
    newlines = newlines_after(text, start, end, hyphen)
    if newlines != int64(start[after] > end[hyphen]):
        return False
    # WordNet's own entries with a hyphen, such as "co-op" and "re-cover", are found as phrases.
    first_row = row_of(lexemes, tokens.word[before])
    last_row = row_of(lexemes, tokens.word[after])
    if spells_word(lexemes, longer_row(lexemes, first_row, tokens.word[after])):
        return False
    for pos in (NOUN, VERB):
        base = base_row(lexemes, last_row, pos)
        if base != UNKNOWN_ROW and spells_word(lexemes, longer_row(lexemes, first_row, lexemes.keys[base])):
            return False
    whole_row = row_of(lexemes, plain_word(text, int64(start[before]), int64(end[after]), alphabet))
    if spells_word(lexemes, whole_row):
        # Writers keep the hyphen in "re-sign" just because "resign" has senses of its own.
        is_again = newlines == 0 and tokens.word[before] == lexemes.again
        return not (is_again and is_ambiguous(lexemes, whole_row))
    # At a line's end, the pieces of any other word are no words either, unless it is a compound of two.
    is_compound = spells_word(lexemes, first_row) and spells_word(lexemes, last_row) and whole_row == UNKNOWN_ROW
    return newlines == 1 and tokens.shape[after] & KIND == LOWER and not is_compound


@per_item
def mark_joins(
    token: int,
    text: U8,
    start: I32,
    end: I32,
    tokens: Tokens,
    opens_document: U8,
    alphabet: Alphabet,
    lexemes: Lexemes,
    endings: I64,
    is_joined: U8,
) -> None:
    """Set `is_joined` [tokens] for each token that belongs to the one before it.

    `opens_document` has the shape [tokens + 1], and its last value is set. `endings` holds the hashes of "www", and
    then of the endings of domains and files.
    """
    if opens_document[token + 1]:
        return
    is_hyphen = tokens.word[token] == lexemes.hyphen and not opens_document[token]
    if is_hyphen and is_broken_word(text, start, end, tokens, alphabet, lexemes, token):
        is_joined[token] = 1
        is_joined[token + 1] = 1
    # The tokenizer keeps a soft hyphen with the letters before it.
    is_soft = end[token] - start[token] > 2 and int64(text[end[token] - 2]) << 8 | text[end[token] - 1] == SOFT_HYPHEN
    if is_soft and newlines_after(text, start, end, token) == 1 and tokens.shape[token + 1] & KIND == LOWER:
        is_joined[token + 1] = 1
    if end[token] != start[token + 1] or extends_run(text, start, end, tokens, opens_document, token):
        return
    last = token
    while extends_run(text, start, end, tokens, opens_document, last + 1):
        last += 1
    while last > token and not is_alphanumeric(tokens, last):
        last -= 1
    if is_address(text, start, tokens, endings, token, last):
        for at in range(token + 1, last + 1):
            is_joined[at] = 1


@per_item
def respell(item: int, chosen: I64, text: U8, start: I32, end: I32, shape: U8, alphabet: Alphabet, word: I64) -> None:
    """Give the token `chosen[item]`, if it begins with a letter, the hash of its plain spelling."""
    token = chosen[item]
    if shape[token] & KIND <= UPPER:
        word[token] = plain_word(text, int64(start[token]), int64(end[token]), alphabet)
