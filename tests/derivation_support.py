"""What the tests of features share that check the search's values on finished derivations."""

import random

from phraseloom import Corpus, Pipeline

LINES = [
    "a",
    "a b c d e",
    "f e unknown a a b",
    'c <x translation="A NEW||B">d other</x> e f',
    "a b c d e f f e d c b a a c e b d f",
]


def random_triples(count=300):
    """Source words, target words and links, with unlinked words, crossings and links of many to many."""
    chance, triples = random.Random(0), []
    for _ in range(count):
        source = chance.choices("abcdef", k=chance.randint(1, 6))
        order = sorted(range(len(source)), key=lambda i: i + 3 * chance.random())
        target = [chance.choice([source[i].upper(), "X"]) for i in order]
        links = {(i, j) for j, i in enumerate(order) if chance.random() < 0.75}
        extra = chance.randint(0, 2)
        links |= {(chance.randrange(len(source)), chance.randrange(len(target))) for _ in range(extra)}
        triples.append((source, target, sorted(links)))
    return triples


def model_with(plugin, triples, folder, jobs=1):
    """An untuned model of some (source words, target words, links)."""
    (folder / "links").write_text("".join(" ".join(f"{i}-{j}" for i, j in t[2]) + "\n" for t in triples))
    names = ["given-links", "consistent-phrases", "phrase-probability", "word-penalty", "xml-markup", "cube"]
    corpus = Corpus.from_pairs((" ".join(source), " ".join(target)) for source, target, _ in triples)
    pipeline = Pipeline([*names, plugin], {"given-links": {"path": folder / "links"}})
    return pipeline.train(corpus, jobs=jobs, cache=False)


def translations(model):
    """Many ways to translate `LINES`."""
    found = [translation for best in model.translations(LINES, nbest=40) for translation in best]
    assert {phrase.origin for each in found for phrase in each.phrases} == {"table", "copy", "imposed"}
    return found


def values_of(translation, feature):
    return [share.value for share in translation.shares if share.feature == feature]


def source_of(translation):
    return [word for phrase in sorted(translation.phrases) for word in phrase.source]
