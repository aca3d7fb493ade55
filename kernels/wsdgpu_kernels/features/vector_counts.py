"""The counts from which word vectors are learned."""

from wsdgpu_kernels.features.vectors import first_topical_rank
from wsdgpu_kernels.kernel import I32, I64, U8, I32x2, per_item
from wsdgpu_kernels.primitives import atomic_add
from wsdgpu_kernels.text.annotated import Tokens


@per_item
def first_topical_ranks(at: int, tokens: Tokens, ranks: U8) -> None:
    """Fill `ranks` [tokens] with the rank from which on a token's word would be topical, or 0 if it never is."""
    ranks[at] = first_topical_rank(tokens, at)


@per_item
def count_pairs(
    at: int, ranks: I32, steps: I64, first_column: I64, contexts: int, first_row: int, counts: I32x2
) -> None:
    """Count a token's word with the words that stand some steps away, if those are among the `contexts` commonest.

    ranks [tokens]: the rank of each token's word by frequency.
    steps, first_column [steps]: how far to look, and where the columns for that step start.
    counts [words, columns]: added to. Its rows are the words from rank `first_row` on.
    """
    row = ranks[at] - first_row
    if not 0 <= row < len(counts):
        return
    for place in range(len(steps)):
        other = at + steps[place]
        if 0 <= other < len(ranks) and ranks[other] < contexts:
            atomic_add(counts[row], first_column[place] + ranks[other], 1)
