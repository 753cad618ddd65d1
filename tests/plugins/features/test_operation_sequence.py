from itertools import groupby, product

import pytest
from derivation_support import model_with, random_triples, sequence_scorer, translations, values_of

from phraseloom.plugins.features.operation_sequence import OperationSequence

JUMPS = list(product(["forward", "back"], range(4)))


def operations(phrases):
    """The operations of (start, source words, target words, links), one phrase after another."""
    found, covered, cursor = [], set(), 0

    def go(goal):
        nonlocal cursor
        way = [word in covered for word in range(*sorted([cursor, goal]))]
        if way:
            gaps = sum(not is_covered for is_covered, _ in groupby(way))
            found.append(("forward" if goal > cursor else "back", min(gaps, 3)))
        cursor = goal

    def cover(word, unlinked):
        """Cover a word and the unlinked ones after it."""
        nonlocal cursor
        if word in unlinked:
            found.append(("delete", unlinked[word]))
        covered.add(word)
        cursor += cursor == word
        if word + 1 in unlinked:
            cover(word + 1, unlinked)

    for start, source, target, links in phrases:
        unlinked = {start + i: word for i, word in enumerate(source) if all(i != k for k, _ in links)}
        if start in unlinked:
            go(start)
            cover(start, unlinked)
        partners = [[i for i, k in links if k == j] for j in range(len(target))]
        for linked, unit in groupby(zip(partners, target), key=lambda item: item[0]):
            words = tuple(word for _, word in unit)
            if not linked:
                found += [("insert", word) for word in words]
                continue
            if is_new := start + linked[0] not in covered:
                go(start + linked[0])
            found.append(("translate" if is_new else "continue", tuple(source[i] for i in linked), words))
            for i in linked:
                if start + i not in covered:
                    cover(start + i, unlinked)
    return found


def test_the_reference_spells_out_a_worked_example():
    source, target = ["ich", "habe", "es", "ja", "gesehen"], ["i", "have", "indeed", "seen", "it"]
    assert operations([(0, source, target, [(0, 0), (1, 1), (2, 4), (4, 3)])]) == [
        ("translate", ("ich",), ("i",)),
        ("translate", ("habe",), ("have",)),
        ("insert", "indeed"),
        ("forward", 1),
        ("translate", ("gesehen",), ("seen",)),
        ("back", 1),
        ("translate", ("es",), ("it",)),
        ("delete", "ja"),
    ]


@pytest.mark.parametrize("order", [1, 5])
def test_the_search_scores_the_operations_of_the_whole_derivation(order, tmp_path):
    triples = random_triples()
    model = model_with(OperationSequence(order=order), triples, tmp_path)
    sequences = [operations([(0, *triple)]) for triple in triples]
    score = sequence_scorer(sequences, dict.fromkeys(JUMPS + [op for row in sequences for op in row]), order)
    for translation in translations(model):
        expected = score(operations([(p.start, p.source, p.target, p.links) for p in translation.phrases]))
        assert values_of(translation, "operation-sequence") == pytest.approx([expected], abs=1e-3)
