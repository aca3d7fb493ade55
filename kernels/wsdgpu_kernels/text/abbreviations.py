"""Finding where text defines an abbreviation, as in "sudden death (SD)" or "SD (sudden death)".

The letters of the short form are aligned with the words of the long form, from right to left, at the least cost. An
initial is free; a letter from inside a word, a word that gives no letter, and a letter that no word gives all cost.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I32, I64, U8, I32x2, int64, per_item
from wsdgpu_kernels.text.spelling import fold
from wsdgpu_kernels.text.tokens import (
    CODE_BITS,
    DIGIT,
    LOWER,
    MARK,
    SPACE,
    TERMINAL,
    UPPER,
    Alphabet,
    decode,
    is_continuation,
)

ROUND_OPEN, ROUND_CLOSE, SQUARE_OPEN, SQUARE_CLOSE = map(ord, "()[]")
COMMA, SEMICOLON, COLON, HYPHEN, SLASH, SMALL_S, NEW_LINE, BLANK, QUOTE = map(ord, ',;:-/s\n "')
LESS, GREATER, PERCENT = map(ord, "<>%")  # "=" lies between the first two

MOST_LETTERS = 12  # of a short form, with its digits
MOST_SHORT_BYTES = 32
MOST_LONG_BYTES = 200
MOST_SPACES = 40  # between two words, where text is wrapped and indented

INNER_LETTER = 3
WORD_WITHOUT_INITIAL = 6  # a word that gives only inner letters
SKIPPED_WORD = 8
SKIPPED_PART = 3  # of a hyphenated word
SKIPPED_NUMBER = 2
SKIPPED_FUNCTION_WORD = 2
FUNCTION_WORD_FIRST = 9
MISSING_DIGIT = 6
MISSING_LETTER = 16
# An alignment may cost this much for each letter after the first, and SLACK more.
COST_PER_LETTER = 6
SLACK = 4
NEVER = 10_000

# A row of scratch space holds the short form's letters, last first. For each number of them that is aligned, it then
# holds the least cost so far where the present word has given no letter, and that where it has given one.
UNUSED = MOST_LETTERS
USED = UNUSED + MOST_LETTERS + 1
SCRATCH_WIDTH = USED + MOST_LETTERS + 1

# The columns of the result: bytes of the text. The whole is all that the definition takes up.
SHORT_START, SHORT_END, LONG_START, LONG_END, WHOLE_START, WHOLE_END = range(6)


class Script(NamedTuple):
    """A text, and the tables for reading it."""

    text: U8  # (bytes,)
    alphabet: Alphabet
    function_words: I64  # (words,): the bytes of each as one number, the first byte lowest


def previous(text: U8, at: int) -> int:
    """The byte at which the character before `at` starts."""
    at -= 1
    while is_continuation(text[at]):
        at -= 1
    return at


def kind_of(script: Script, at: int) -> Any:
    """The kind of the character that starts at a byte."""
    code, _ = decode(script.text, at)
    return int64(script.alphabet.kind[code])


def letter_of(script: Script, at: int) -> Any:
    """The character that starts at a byte, in lower case and without its accent."""
    code, _ = decode(script.text, at)
    return fold(code, script.alphabet) & (2**CODE_BITS - 1)


def trim_end(script: Script, start: int, end: int) -> int:
    """Move the end of a span back over spaces and quotes."""
    limit = max(start, end - MOST_SPACES)
    while end > limit:
        last = previous(script.text, end)
        if kind_of(script, last) != SPACE and letter_of(script, last) != QUOTE:
            break
        end = last
    return end


def trim_start(script: Script, start: int, end: int) -> int:
    """Move the start of a span on over spaces and quotes."""
    while start < end and (kind_of(script, start) == SPACE or letter_of(script, start) == QUOTE):
        _, start = decode(script.text, start)
    return start


def is_function_word(script: Script, start: int, end: int) -> bool:
    """Whether a span of bytes is a word such as "of" or "The"."""
    if end - start > 7:
        return False
    packed = int64(0)
    for at in range(start, end):
        packed |= int64(script.text[at]) << 8 * (at - start)
    found = False
    for word in range(len(script.function_words)):
        found |= script.function_words[word] == packed | 0x20
    return found


def load_short_form(script: Script, start: int, end: int, row: I32) -> tuple[int, int]:
    """Put a short form's letters and digits in `row`. Return their number, or 0 if it is none, and its capitals'."""
    text = script.text
    if not 0 < end - start <= MOST_SHORT_BYTES or (kind_of(script, start) > DIGIT and text[start] != SQUARE_OPEN):
        return 0, 0
    if end - start > 2 and text[end - 1] == SMALL_S and kind_of(script, previous(text, end - 1)) == UPPER:
        end -= 1  # The plural's ending stands for no word.
    count = capitals = digits = spaces = 0
    while end > start:
        end = previous(text, end)
        kind = kind_of(script, end)
        if LESS <= text[end] <= GREATER or text[end] == PERCENT or (kind <= DIGIT and count == MOST_LETTERS):
            return 0, 0
        if kind <= DIGIT:
            row[count] = letter_of(script, end)
            count += 1
        capitals += int64(kind == UPPER)
        digits += int64(kind == DIGIT)
        spaces += int64(text[end] == BLANK and text[end + 1] != BLANK)
    # Several words need several capitals, which "Fig. 2" and "see text" lack.
    if digits == count or spaces > 2 or (spaces > 0 and capitals < 2) or (capitals == 0 and count - digits < 2):
        return 0, 0
    return count, capitals


def allowed_cost(count: int, capitals: int) -> int:
    """The most that aligning a short form may cost. With few capitals, it may well be an ordinary word."""
    if capitals >= 2:
        return SLACK + COST_PER_LETTER * (count - 1)
    if count == 1:
        return 0
    return INNER_LETTER * min(count - 1, 3) + SLACK * capitals


def drop_letters(row: I32, count: int) -> None:
    """Let each letter of the short form but its first go unaligned, at a cost."""
    for aligned in range(count - 1):
        is_digit = ord("0") <= row[aligned] <= ord("9")
        cost = MISSING_DIGIT if is_digit else MISSING_LETTER
        row[UNUSED + aligned + 1] = min(row[UNUSED + aligned + 1], row[UNUSED + aligned] + cost)
        row[USED + aligned + 1] = min(row[USED + aligned + 1], row[USED + aligned] + cost)


def take_inner_letter(row: I32, count: int, letter: int) -> None:
    """Update the costs for a letter from inside a word."""
    for aligned in range(count - 2, -1, -1):
        if row[aligned] == letter:
            cost = min(row[UNUSED + aligned], row[USED + aligned]) + INNER_LETTER
            row[USED + aligned + 1] = min(row[USED + aligned + 1], cost)


def take_initial(row: I32, count: int, letter: int, skipping: int) -> Any:
    """Update the costs for a word's initial. Return the cost of the long form that starts there."""
    row[UNUSED + count] = NEVER
    for aligned in range(count - 1, -1, -1):
        unused = row[UNUSED + aligned]
        used = row[USED + aligned]
        if row[aligned] == letter:
            row[UNUSED + aligned + 1] = min(row[UNUSED + aligned + 1], unused, used)
        row[UNUSED + aligned] = min(unused + skipping, used + WORD_WITHOUT_INITIAL, NEVER)
        row[USED + aligned] = NEVER
    drop_letters(row, count)
    return int64(row[UNUSED + count])


def align(script: Script, limit: int, end: int, row: I32, count: int, allowed: int) -> int:
    """Return where the best long form starts that ends at `end`, in the same clause and from `limit` on; or -1."""
    text = script.text
    for place in range(UNUSED, SCRATCH_WIDTH):
        row[place] = NEVER
    row[UNUSED] = 0
    drop_letters(row, count)
    best = -1
    at = word_end = end
    depth = line_ends = 0
    after_space = False
    while at > limit:
        following = at
        at = previous(text, at)
        byte = text[at]
        kind = kind_of(script, at)
        if kind > MARK:
            depth += int64(byte == ROUND_CLOSE or byte == SQUARE_CLOSE)
            depth -= int64(byte == ROUND_OPEN or byte == SQUARE_OPEN)
            line_ends += int64(byte == NEW_LINE)
            ends_clause = after_space and (kind == TERMINAL or byte == SEMICOLON or byte == COLON)
            if depth < 0 or line_ends > 1 or (ends_clause and at > limit + 1 and text[at - 2] != BLANK):
                break
            after_space = kind == SPACE
            word_end = at
            continue
        after_space = False
        line_ends = 0
        before = kind_of(script, previous(text, at)) if at > limit else SPACE
        starts_part = (kind == DIGIT) != (before == DIGIT) or (kind == UPPER and before == LOWER)
        if before <= MARK and (kind == MARK or not starts_part):
            take_inner_letter(row, count, letter_of(script, at))
            continue
        is_function = is_function_word(script, at, word_end)
        is_part = before != SPACE or kind == DIGIT or (word_end < end and text[word_end] == HYPHEN)
        skipping = SKIPPED_FUNCTION_WORD if is_function else SKIPPED_PART if is_part else SKIPPED_WORD
        if kind == DIGIT or before <= MARK:
            skipping = SKIPPED_NUMBER  # or the end of a name such as "McDermott"
        if word_end == following and at > limit and text[at - 1] == ord("'"):
            skipping = 0  # the s of "Crohn's"
        cost = take_initial(row, count, letter_of(script, at), skipping)
        if is_function and not is_part:
            cost += FUNCTION_WORD_FIRST
        if cost <= allowed and depth == 0:
            best = at
            allowed = cost - 1
        word_end = at
        cheapest = NEVER
        for aligned in range(count):
            cheapest = min(cheapest, row[UNUSED + aligned])
        if cheapest > allowed:
            break
    return best


def widen(script: Script, limit: int, start: int) -> int:
    """Take in what a chemical's name has before its first letter, as in "2,6-diaminopurine" or "N-methyl"."""
    text = script.text
    at = start
    has_digit = False
    while at > limit and text[at - 1] != SLASH and kind_of(script, previous(text, at)) != SPACE:
        at = previous(text, at)
        has_digit |= kind_of(script, at) == DIGIT
    is_prefix = has_digit or start - at <= 3 or (at < start and text[start - 1] != HYPHEN)
    return trim_start(script, at, start) if is_prefix and kind_of(script, at) <= DIGIT else start


def repeats(script: Script, short_start: int, short_end: int, start: int, end: int) -> bool:
    """Whether a long form is hardly longer than its short form, or has it as a word."""
    text = script.text
    length = short_end - short_start
    for at in range(start, end - length + 1):
        same = 0
        while same < length and text[at + same] == text[short_start + same]:
            same += 1
        is_start = same == length and (at == start or kind_of(script, previous(text, at)) > MARK)
        if is_start and (at + length == end or kind_of(script, at + length) > MARK):
            return True
    return end - start <= length + 2


def long_form(script: Script, short_start: int, short_end: int, limit: int, end: int, row: I32, is_sure: bool) -> int:
    """Return where the long form of a short form starts, given its end; or -1. Unless `is_sure`, it must fit well."""
    count, capitals = load_short_form(script, short_start, short_end, row)
    if count == 0 or end <= limit or (capitals < 2 and not is_sure):
        return -1
    if capitals == 0 and is_function_word(script, short_start, short_end):
        return -1
    last = script.text[end - 1]
    if kind_of(script, previous(script.text, end)) > MARK and last != ROUND_CLOSE and last != ord("+"):
        return -1
    allowed = allowed_cost(count, capitals)
    while limit < end - MOST_LONG_BYTES or is_continuation(script.text[limit]):
        limit = max(limit + 1, end - MOST_LONG_BYTES)
    start = align(script, limit, end, row, count, allowed if is_sure else allowed * 2 // 3)
    if start < 0:
        return -1
    start = widen(script, limit, start)
    return -1 if repeats(script, short_start, short_end, start, end) else start


def read_brackets(text: U8, opening: int, stop: int) -> tuple[int, int, int]:
    """Return a bracket's closing one, or -1, and the first and last comma or semicolon directly inside the two."""
    depth = 0
    first_comma = last_comma = -1
    for at in range(opening, min(stop, opening + MOST_LONG_BYTES)):
        byte = text[at]
        depth += int64(byte == ROUND_OPEN or byte == SQUARE_OPEN)
        depth -= int64(byte == ROUND_CLOSE or byte == SQUARE_CLOSE)
        if depth == 0:
            return at, at if first_comma < 0 else first_comma, last_comma
        if depth == 1 and (byte == COMMA or byte == SEMICOLON) and at + 1 < stop and text[at + 1] <= BLANK:
            first_comma = at if first_comma < 0 else first_comma
            last_comma = at
    return -1, -1, -1


@per_item
def find_definition(
    bracket: int, script: Script, opening: I64, text_start: I64, text_stop: I64, scratch: I32x2, out: I32x2
) -> None:
    """Write the definition that an opening bracket belongs to, or leave its row as it is.

    opening, and the text_start and text_stop of its document: (brackets,), in bytes.
    scratch: (brackets, SCRATCH_WIDTH). out: (brackets, 6).
    """
    text = script.text
    at = opening[bracket]
    limit = text_start[bracket]
    closing, first_comma, last_comma = read_brackets(text, at, text_stop[bracket])
    if closing < 0 or at == limit:
        return
    inside = trim_start(script, at + 1, first_comma)
    inside_end = trim_end(script, inside, first_comma)
    before_end = trim_end(script, limit, at)
    for order in range(4):
        if order == 0:  # sudden death (SD)
            short_start, short_end = inside, inside_end
            long_limit, long_end = limit, before_end
            if before_end == at and inside_end - inside < 2:
                continue  # as in "f(F)"
        elif order == 1 or (order == 3 and last_comma >= 0):  # SD (sudden death), which at last may hold commas
            short_start = short_end = before_end
            while short_start > max(limit, short_end - MOST_SHORT_BYTES - 1):
                character = previous(text, short_start)
                if kind_of(script, character) > MARK and text[character] != HYPHEN:
                    break
                short_start = character
            long_limit = inside
            long_end = inside_end if order == 1 else trim_end(script, inside, closing)
        elif last_comma >= 0:  # (sudden death, SD)
            short_start = trim_start(script, last_comma + 1, closing)
            short_end = trim_end(script, short_start, closing)
            long_limit, long_end = inside, trim_end(script, inside, last_comma)
            if short_end - short_start <= 2 and kind_of(script, inside) == UPPER:
                continue  # as in "(Carlsbad, CA)"
        else:
            return
        long_start = long_form(script, short_start, short_end, long_limit, long_end, scratch[bracket], order == 0)
        is_short_first = short_start < at
        if long_start >= 0 and (long_start == inside or not is_short_first):
            out[bracket, SHORT_START] = short_start
            out[bracket, SHORT_END] = short_end
            out[bracket, LONG_START] = long_start
            out[bracket, LONG_END] = long_end
            out[bracket, WHOLE_START] = min(short_start, long_start)
            out[bracket, WHOLE_END] = closing if order == 2 else closing + 1
            return
