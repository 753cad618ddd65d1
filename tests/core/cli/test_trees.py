"""Trees from files and from a parser, through training, tuning, saving and translating."""

import attrs
import pytest

from commands import run
from phraseloom import Corpus, Model, PhraseloomError, Pipeline, read_trees
from phraseloom.api import Parser, Tree, Trees
from phraseloom.cli.demo import phrasebook


def tree_of(line):
    """Full stops are split off, and each word hangs from the one before."""
    words = line.replace(".", " .").split()
    return Tree(words, ["X"] * len(words), (), range(-1, len(words) - 1), ["dep"] * len(words))


def conllu(tree):
    rows = (f"{n + 1}\t{word}\t_\tX\t_\t_\t{n}\tdep\t_\t_\n" for n, word in enumerate(tree.words))
    return "".join(rows) + "\n"


def penn(tree):
    return "".join(f"(S (X {word}) " for word in tree.words) + ")" * len(tree.words) + "\n"


@attrs.frozen
class Chains(Parser):
    def parse(self, lines):
        return Trees.of(map(tree_of, lines))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    for part in "train", "dev", "test":
        pairs = [("", ""), *phrasebook(part)]
        for side, lines in zip(("source", "target"), zip(*pairs)):
            (folder / f"{part}.{side}").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        for write in conllu, penn:
            written = "".join(write(tree_of(line)) for line, _ in pairs)
            (folder / f"{part}.{write.__name__}").write_text(written, "utf-8")
    return folder


def corpus(folder, part):
    return Corpus.read(folder / f"{part}.source", folder / f"{part}.target")


def test_the_command_line(folder):
    def command(line, *more, **options):
        return run(*line.split(), *more, cwd=folder, **options)

    train = "train train.source train.target --pipeline hashimoto-2009 --no-cache -o model"
    assert "needs source trees" in command(train, status=1)[1]
    _, report = command(
        f"{train} --source-trees train.conllu --dev dev.source dev.target --dev-trees dev.conllu"
    )
    assert "tree-rotation: " in report
    command("tune model dev.source dev.target --dev-trees dev.conllu --set ist-itg.soft=true -o soft")
    assert list(Model.load(folder / "soft").weights["ist-itg"]) == ["interruptions"]

    lines = command("translate model test.source --source-trees test.conllu")[0].splitlines()
    test = corpus(folder, "test")
    assert lines == Model.load(folder / "model").translate(
        read_trees(folder / "test.conllu", test.source.lines())
    )
    assert len(lines) == len(test)
    assert lines[0] == ""
    assert sum(line == reference for line, reference in zip(lines, test.target.lines())) > len(lines) / 2
    assert "needs trees" in command("translate model test.source", status=1)[1]
    assert (
        "line 2 of the text" in command("translate model test.source --source-trees dev.conllu", status=1)[1]
    )

    sentence = test.source.lines()[1]
    (folder / "one.conllu").write_text(conllu(tree_of(sentence)), "utf-8")
    assert "X → HEAD dep: " in command("explain model --source-trees one.conllu", sentence)[0]


def test_a_parser_gives_what_files_give(folder, tmp_path):
    pipeline, (train, dev, test) = (
        Pipeline.preset("hashimoto-2009"),
        (corpus(folder, p) for p in ("train", "dev", "test")),
    )
    with pytest.raises(PhraseloomError, match="dev set needs them too"):
        pipeline.train(train.with_trees(folder / "train.conllu"), dev)
    given = pipeline.train(
        train.with_trees(folder / "train.conllu"), dev.with_trees(folder / "dev.conllu"), jobs=1
    )
    pipeline.add(Chains).train(train, dev)
    parsing = pipeline.add(Chains).train(train, dev, jobs=3)
    assert all(stage.cached for stage in parsing.summary.stages)
    assert parsing.weights == given.weights
    parsing.save(tmp_path / "model")
    expected = given.translate(test.with_trees(folder / "test.conllu").source_trees)
    assert Model.load(tmp_path / "model").translate(test.source.lines()) == expected
    assert given.using(given.pipeline.add(Chains)).translate(test.source.lines()) == expected
    assert parsing.translate("") == ""
    with pytest.raises(PhraseloomError, match=r"line 2: .* 1,000 words"):
        given.translate(Trees.of([Tree("a", "X"), Tree("a" * 1001, "X" * 1001)]))


def test_constituents_with_a_held_out_dev_set_and_a_glossary(folder, tmp_path):
    train = corpus(folder, "train")
    targets = Trees.of(map(tree_of, train.target.lines()))
    model = Pipeline.preset("hashimoto-2009").train(train.with_trees(folder / "train.penn", targets))
    assert model.summary.pairs_held_out
    trees = corpus(folder, "test").with_trees(folder / "test.penn").source_trees
    (tmp_path / "terms.tsv").write_text(" ".join(trees.words[1][:2]) + "\tIMPOSED\n", "utf-8")
    model = model.using(model.pipeline.add("glossary", path=tmp_path / "terms.tsv"))
    assert "IMPOSED" in model.translate(trees)[1]
