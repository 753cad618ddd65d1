import pytest

from phraseloom import Corpus, PhraseloomError, Pipeline, WordAligner
from phraseloom.api import format_links
from phraseloom.plugins.aligners.given import GivenLinks

CORPUS = Corpus.from_pairs([("a b", "x y"), ("", "x"), ("a b c", "x y z w")])


@pytest.fixture
def train(tmp_path):
    def train(*others, base=0, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        plugin = GivenLinks(base=base, **{name: tmp_path / name for name in files})
        return WordAligner.train(CORPUS, Pipeline([*others, plugin]))

    return train


def test_links_follow_the_lines_of_the_corpus(train):
    aligned = train(path="2-2 1-1\n1-1\n1-1 1-2 3-4\n", base=1).trained_on
    assert format_links(aligned.links) == ["0-0 1-1", "", "0-0 0-1 2-3"]
    assert aligned.scores[[0, 2]] == pytest.approx([1, 5 / 7])


@pytest.mark.parametrize(
    ("others", "wanted"), [([], "0-0 1-1 2-2"), (["intersection"], "0-0 1-1"), (["union"], "0-0 0-3 1-1 2-2")]
)
def test_two_directions_are_symmetrised(train, others, wanted):
    aligner = train(*others, forward="\n\n0-0 1-1 2-2 0-3\n", reverse="\n\n0-0 1-1\n")
    assert format_links(aligner.trained_on.links) == ["", "", wanted]


def test_files_must_fit_the_corpus(train):
    with pytest.raises(PhraseloomError, match="path has 2 lines but the corpus has 3"):
        train(path="0-0\n0-0\n")
    with pytest.raises(PhraseloomError, match=r"line 3: '1-7' .* 3 source words and 4 target .*--tokenized"):
        train(path="0-0\n\n1-7\n")


def test_a_segmenter_gets_a_notice(train, caplog):
    train("characters", path="0-0\n\n0-0\n")
    assert "--tokenized" in caplog.text


def test_new_text_is_refused(train):
    with pytest.raises(PhraseloomError, match="can't align new text"):
        train(path="0-0\n\n0-0\n").align("a", "x")


@pytest.mark.parametrize("names", [(), ("forward",), ("path", "reverse"), ("path", "forward", "reverse")])
def test_one_file_or_two(tmp_path, names):
    with pytest.raises(ValueError, match="either 'path', or both"):
        GivenLinks(**dict.fromkeys(names, tmp_path))
