import math
from itertools import permutations

import pytest

from phraseloom import Model, PhraseloomError
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.reordering.distortion import Distortion
from toys import UNPRUNED, listed_model

TABLE = {(word, word.upper()): 0.5 for word in "abcde"}


@pytest.fixture(scope="module")
def toy():
    return listed_model(TABLE, "xml-markup", Distortion(limit=None), Cube(**UNPRUNED))


def orders(model, line):
    return {translation.text.replace(" ", "") for translation in model.nbest(line, 1000)}


def test_walls_and_zones_allow_exactly_their_orders(toy):
    every = ["".join(order) for order in permutations("ABCDE")]
    assert orders(toy, "a b <wall/> c d e") == {order for order in every if set(order[:2]) == set("AB")}
    together = {order for order in every if any(set(order[i : i + 3]) == set("BCD") for i in range(3))}
    assert orders(toy, "a <zone> b c d </zone> e") == together


def test_imposed_translations_replace_or_compete(toy):
    line = '<n translation="p q||r &amp; s" prob="0.2||0.8">a b</n>'
    found = toy.nbest(line, 9)
    assert [(t.text, t.score) for t in found] == [("r & s", math.log(0.8)), ("p q", math.log(0.2))]
    assert sum(share.score for share in found[0].shares) == pytest.approx(found[0].score)
    inclusive = toy.using(toy.pipeline.set("xml-markup", exclusive=False))
    assert [t.text for t in inclusive.nbest(line, 3)] == ["r & s", "A B", "p q"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('a<x translation="y">b</x>c', "A y C"),
        ('a <x translation="">b</x> c', "A C"),
        ("<b> a </b> < c", "<b> A </b> < C"),
        ("<wall/> a <wall/>", "A"),
        ("<wall/>", ""),
        ("a . " * 200 + '<x translation="y">b . c</x>', "A . " * 200 + "y"),
    ],
    ids=range(6),
)
def test_odd_markup(toy, line, expected):
    assert toy.using(toy.pipeline.set("distortion", limit=0)).translate(["", line, "e"]) == [
        "",
        expected,
        "E",
    ]


@pytest.mark.parametrize(
    "line", ["<zone> a", "a </zone>", '<x translation="y" prob="0">a</x>', '<x translation="y"/>']
)
def test_bad_markup_names_its_line(toy, line):
    with pytest.raises(PhraseloomError, match=r"^line 2: "):
        toy.translate(["a", line])


def test_a_glossary_on_raw_text_is_saved_with_the_model(phrasebook_model, tmp_path):
    path = tmp_path / "terms.tsv"
    path.write_bytes("\ufeffmaleta\tTravel-Bag\r\n\r\nmaleta roja\tApple case\r\nhot\tWRONG\r\n".encode())
    pipeline = phrasebook_model.pipeline.add("glossary", path=path).add("xml-markup")
    phrasebook_model.using(pipeline).save(tmp_path / "model")
    path.unlink()
    lines = [
        "¿Dónde está la maleta?",
        "¿Dónde está la maleta roja?",
        '¿Dónde <wall/>está el <x translation="Ritz">hotel</x>?',
    ]
    expected = ["Where is the Travel-Bag?", "Where is the Apple case?", "Where is the Ritz?"]
    assert Model.load(tmp_path / "model").translate(lines) == expected


def test_a_glossary_term_is_found_inside_unspaced_text(tmp_path):
    (tmp_path / "terms").write_text("新宿\tShinjuku\nb\ty\n", "utf-8")
    model = listed_model(TABLE, Distortion(limit=0), "cube")
    model = model.using(model.pipeline.add("glossary", path=tmp_path / "terms"))
    assert model.translate("私は新宿へ a-b b") == "私は Shinjuku へ a-b y"
