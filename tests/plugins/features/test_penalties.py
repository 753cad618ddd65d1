from phrase_support import pairs_of, trained_on
from phraseloom.plugins.features.penalties import PhrasePenalty, WordPenalty


def test_penalties_count_words_and_phrases():
    table = trained_on(("a b c", "w x y z", "0-0 1-3 2-2")).phrases.table
    assert WordPenalty().score_pairs({}, table).tolist() == [-len(e.split()) for _, e in pairs_of(table)]
    assert PhrasePenalty().score_pairs({}, table).tolist() == [1] * 8
