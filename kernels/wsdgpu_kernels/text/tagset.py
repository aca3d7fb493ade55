"""The numbers that stand for tags, word classes and relations."""

UNTAGGED = 0
_NOUNS = ("NN", "NNP", "NNS", "NNPS")
_VERBS = ("VB", "VBP", "VBD", "VBG", "VBN", "VBZ")
_ADJECTIVES = ("JJ", "JJR", "JJS")
_ADVERBS = ("RB", "RBR", "RBS")
_OTHERS = "IN TO RP MD CC CD DT EX FW LS PDT POS PRP PRP$ SYM UH WDT WP WP$ WRB ADD AFX GW XX $"
_PUNCTUATION = "NFP HYPH , . : `` '' -LRB- -RRB-"
TAGS = ("", *_NOUNS, *_VERBS, *_ADJECTIVES, *_ADVERBS, *_OTHERS.split(), *_PUNCTUATION.split())
NN, NNP, NNS, NNPS, VB, VBP, VBD, VBG, VBN, VBZ, JJ, JJR, JJS, RB, RBR, RBS, IN, TO = range(1, 19)

RELATIONS = (
    "",
    *("subject", "object", "oblique", "adjective", "compound", "case", "particle"),
    *("complement", "copula", "auxiliary", "determiner", "adverb", "conjunct", "clause", "other"),
)
SUBJECT, OBJECT, OBLIQUE, ADJECTIVE, COMPOUND, CASE, PARTICLE, COMPLEMENT, COPULA = range(1, 10)
AUXILIARY, DETERMINER, ADVERB, CONJUNCT, CLAUSE, OTHER = range(10, 16)
