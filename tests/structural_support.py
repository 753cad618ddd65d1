"""The poster's sentence, and other small parsed pairs."""

from phraseloom import Corpus
from phraseloom.api import Tree, Trees

DICTIONARY = "日本\tJapan\n保険\tinsurance\n会社\toffice\n請求\tclaim\n"


def tree(text):
    """From `word/head/relation` for each word, with heads counted from 1. A bare word is a root."""
    words, heads, relations = zip(*([*token.split("/"), "0", "root"][:3] for token in text.split()))
    return Tree(words, ["X"] * len(words), words, [int(head) - 1 for head in heads], relations)


def parsed(*pairs):
    source, target = (Trees.of(map(tree, side)) for side in zip(*pairs))
    return Corpus(source.words, target.words, source, target)


def conllu(trees):
    return "".join(
        "".join(
            f"{number}\t{word}\t{word}\tX\t_\t_\t{head + 1}\t{relation}\t_\t_\n"
            for number, (word, head, relation) in enumerate(zip(one.words, one.heads, one.relations), 1)
        )
        + "\n"
        for one in trees
    )


POSTER = (
    "日本/7/obl 保険/3/compound 会社/7/obl 保険/5/compound 請求/6/nmod 申し立て/7/nsubj 可能",
    "you/2/nsubj file insurance/4/compound claim/2/obj insurance/6/compound office/2/obl Japan/2/obl",
)
POSTER_LINKS = [(0, 6), (1, 4), (2, 5), (3, 2), (4, 3)]
