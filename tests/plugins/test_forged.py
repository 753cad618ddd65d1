"""Built-in plugins refuse, or disregard, saved arrays that would lead their kernels astray."""

import pytest
from forgeries import forgeries, genuine, replace_part, use

from phraseloom import Model, PhraseloomError
from phraseloom.storage import read_tree

HUGE = 2**30


def forged(name, folder, wanted):
    """The model's folder and part, after each of some forgeries in turn."""
    folder, part = genuine(name, folder)
    trees = dict(forgeries(read_tree(folder / part)))
    for how in wanted:
        replace_part(folder, part, trees[how])
        yield folder, part


REFUSED = {
    "_table": ["table.pattern shuffled", "table.patterns.target = 32767", "table.target shuffled"],
    "agreement-hmm": [
        f"source.words.forms = {HUGE}",
        f"target.words.jumps = {HUGE}",
        "table.slots shortened in axis 0",
        f"table.source.homes = {HUGE}",
        "table.target emptied",
        "jumps shortened in axis 2",
    ],
    "flow-network": [f"table.source.start = {HUGE}"],
    "ibm2": ["table.probabilities shortened in axis 0", "forward.positions shortened in axis 3"],
    "ibm3": ["table.target_nulls = nan", "reverse.distortions emptied", "reverse.jumps emptied"],
    "ibm5": [
        f"forward.rows = {HUGE}",
        "forward.fertilities = 0",
        f"reverse.given_classes = {HUGE}",
        "reverse.vacancies emptied",
    ],
    "isa-links": ["association.values emptied"],
    "posterior-match": ["consistency shortened in axis 1", "finders.last.aligner.table.slots emptied"],
    "hmm-phrases": ["words emptied", "words.key = 1"],
    "alignment-templates": ["slots shortened", "links.target = 32767", "fillers.classes emptied"],
    "tree-examples": ["parts.place = 32767", f"parts.slot = {HUGE}", f"max_length = {-HUGE}"],
    "joint-distortion": ["jumps emptied"],
}
DISREGARDED = {
    "alignment-templates": ["links.source = 32767", "fillers.words shuffled"],
    "example-based": ["parts shuffled", "parts.place = 0", "parts.slot = 1"],
}


@pytest.mark.parametrize("name", REFUSED)
def test_loading_refuses(name, tmp_path):
    for folder, part in forged(name, tmp_path, REFUSED[name]):
        with pytest.raises(PhraseloomError, match=f"{part} is damaged"):
            Model.load(folder)


@pytest.mark.parametrize("name", DISREGARDED)
def test_what_only_a_hash_ties_to_its_words_is_checked_where_it_is_used(name, tmp_path):
    for folder, part in forged(name, tmp_path, DISREGARDED[name]):
        use(folder, part)
        ((translation,),) = Model.load(folder).translations(["Quiero un café con leche , por favor ."])
        covered = sorted(word for phrase in translation.phrases for word in range(phrase.start, phrase.end))
        assert covered == list(range(9))
