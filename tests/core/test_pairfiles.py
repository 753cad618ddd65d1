import bz2
import csv
import gzip
import io
import lzma
import unicodedata
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus
from phraseloom.api import InputError, read_pairs
from phraseloom.pairfiles import borrowed
from samples import PAIRS, TMX

EMPTY = "", ""


def pairs_of(*corpora):
    return [pair for corpus in corpora for pair in zip(corpus.source.lines(), corpus.target.lines())]


def memory(*units, header='srclang="*all*"', prolog=""):
    """A unit is a dictionary of segments by language. Unit N is on line N + 1."""
    variants = (
        "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        for unit in units
    )
    body = "".join(f"<tu>{unit}</tu>\n" for unit in variants)
    return f"{prolog}<tmx><header {header}/><body>\n{body}</body></tmx>"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")

    def read(name, data, **options):
        (path := folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        pairs = pairs_of(Corpus.read(path, **options))
        assert pairs_of(*Corpus.stream(path, **options)) == pairs
        return pairs

    return read


def comma_separated(pairs, **options):
    csv.writer(file := io.StringIO(), **options).writerows(pairs)
    return file.getvalue()


WRITERS = {
    "a.txt": lambda pairs: "".join(f"{source} ||| {target}\n" for source, target in pairs),
    "a.tsv": lambda pairs: comma_separated(pairs, delimiter="\t").replace("\r", ""),
    "a.csv": lambda pairs: comma_separated(pairs),
    "b.csv": lambda pairs: comma_separated(pairs, delimiter=";", quoting=csv.QUOTE_ALL),
    "a.tmx": lambda pairs: memory(
        *({"es": escape(source), "en": escape(target)} for source, target in pairs)
    ),
}
sentences = st.lists(st.sampled_from([*"ab ,;\"'<&|é\u0301\xa0\u2028日", "<s>"]), max_size=6).map("".join)


@pytest.mark.parametrize("name", WRITERS)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_any_pairs_come_back_line_for_line(read, name, pairs):
    pairs = [tuple(side.replace("|||", "|") for side in pair) for pair in [("a", "b"), *pairs]]
    tidy = [tuple(" ".join(unicodedata.normalize("NFC", side).split()) for side in pair) for pair in pairs]
    assert read(name, WRITERS[name](pairs)) == tidy


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("suffix", "packer"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_packed_files(read, name, suffix, packer):
    assert read(name.upper() + suffix, packer.compress(WRITERS[name](PAIRS).encode())) == PAIRS


@pytest.mark.parametrize("name", WRITERS)
def test_files_of_many_blocks(read, name, monkeypatch):
    monkeypatch.setattr("phraseloom.files.LONGEST_LINE", 50)
    assert read(name, WRITERS[name](PAIRS * 20)) == PAIRS * 20


@pytest.mark.parametrize(
    ("name", "text", "sides", "expected"),
    [
        ("tabs.txt", "\na b\tc\n", None, [EMPTY, ("a b", "c")]),
        ("bars.txt", "a\tb |||\tc\n||| d\n", None, [("a b", "c"), ("", "d")]),
        ("a.tsv", "a ||| b\tc\t\n", None, [("a ||| b", "c")]),
        ("a.tsv", '"a\tb\nc"\t"d"\n', None, [('"a', "b"), ('c"', '"d"')]),
        ("a.tsv", "1\ta\tb\n", "3,2", [("b", "a")]),
        ("a.tsv", "id\tEN \tEspañol\n1\ta\tb\n", ["español", "en"], [EMPTY, ("b", "a")]),
        ("a.tsv", "Target\tnote\tSource\nb\t\ta\n", None, [EMPTY, ("a", "b")]),
        ("a.csv", '"a\nb","c, ""d"""\r\n\r\ne,f', None, [("a b", 'c, "d"'), EMPTY, ("e", "f")]),
        ("a.csv", "a, b;c\nd;e\n", None, [("a, b", "c"), ("d", "e")]),
        ("a.csv", "a; b,c\nd,e\n", None, [("a; b", "c"), ("d", "e")]),
        ("a.csv", "", None, []),
    ],
)
def test_tables(read, name, text, sides, expected):
    assert read(name, text, sides=sides) == expected


def test_quotes_that_a_spreadsheet_may_have_added_get_a_notice(read, caplog):
    assert read("a.tsv", '"a, b"\tc\n') == [('"a, b"', "c")]
    assert "save as .csv" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", '"mi casa"\t"my, house"\n\n'),
        ("a.txt", "mi  casa\t\t my, house\t\n"),
        ("a.csv", 'Term,Notes,Translation\nmi casa,a noun,"my, house"\n'),
        ("a.tmx", memory({"es": "mi\ncasa", "en": "my, house"}, {"es": "sin"})),
    ],
)
def test_dictionaries(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert list(read_pairs(tmp_path / name)) == [("mi casa", "my, house")]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_a_memory_with_markup_declares_its_encoding(read, encoding):
    assert read("a.tmx", TMX.replace("UTF-8", encoding).encode(encoding)) == PAIRS


def test_inline_codes_part_words_only_where_they_may_be_breaks(read):
    text = "<bpt>{b<sub>x</sub></bpt>H<ept>}</ept>i<ph>1</ph>! So,<ph/><ph/>on <hi><hi>an</hi>d</hi>"
    assert read("a.tmx", memory({"en": text, "fr": ""})) == [("Hi! So, on and", "")]


UNITS = {"en-US": "a", "fr": "b", "pt_BR": "c", "pt-PT": "d"}, {"EN-gb": "e", "pt-br": "f"}


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ("fr,en", [("b", "a"), ("", "e")]),
        ("en,pt-BR", [("a", "c"), ("e", "f")]),
        ("en,en-GB", [("a", ""), ("", "e")]),
    ],
)
def test_languages(read, sides, expected):
    assert read("a.tmx", memory(*UNITS), sides=sides) == expected


def test_the_header_names_the_source(read):
    units = {"es": "a"}, {"en": "c", "es-MX": "b"}
    assert read("a.tmx", memory(*units, header='srclang="ES"')) == [("a", ""), ("b", "c")]


def test_a_memory_opens_no_other_file_and_expands_no_entity(read, tmp_path):
    (tmp_path / "words").write_text("outside")
    (tmp_path / "dtd").write_text('<!ENTITY a "outside">')
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for doctype in (
        f'[<!ENTITY a SYSTEM "{(tmp_path / "words").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "dtd").as_uri()}"',
        f'[<!ENTITY e0 "ha">{nested}<!ENTITY a "&e9;">]',
    ):
        with pytest.raises(InputError, match=r"a\.tmx, line \d+: .*entity"):
            read("a.tmx", memory({"en": "&a;", "fr": "b"}, prolog=f"<!DOCTYPE tmx {doctype}>"))


@pytest.mark.parametrize(
    ("name", "text", "sides", "message"),
    [
        (
            "a.txt",
            "a ||| b\nmi casa||| my house\n",
            None,
            r"line 2: expected `source \|\|\| target`.*found 0",
        ),
        ("a.txt", "a ||| b ||| c\n", None, "line 1: .*found 2"),
        ("a.txt", "a\tb\nc\n", None, "line 2: expected 2 columns.*found 1"),
        ("a.tsv", "a\tb\tc\n", None, "line 1: .*found 3. Choose two with --columns"),
        ("a.tsv", "a\tb\n", "1,3", "line 1: expected 3 columns"),
        ("a.tsv", "eng\tfr\n", "en,fr", "line 1: no column is headed 'en'. The closest is 'eng'"),
        ("a.tsv", "a\tb\n", "en", "two languages or columns"),
        ("a.tsv", "a\tb\rc\td\r", None, "carriage returns alone"),
        ("a.csv", "a, b;c\n", None, "either commas or semicolons"),
        ("a.csv", 'a,b\nc,"d\n', None, "line 2: not CSV"),
        ("a.csv", 'a,"b\nc"\nd,e,f\n', None, "line 3: .*found 3"),
        ("a.tmx", memory(*UNITS), None, "line 2: .*en-us, fr, pt-br, pt-pt. Choose with --languages"),
        ("a.tmx", memory(*UNITS), "en,pt", "line 2: this unit has pt-br and pt-pt"),
        ("a.tmx", memory(*UNITS), "en,de", "no text in 'de'. It has en-us, fr"),
        ("a.tmx", memory({"en": "a&nbsp;b", "fr": "c"}), None, "line 2: not well-formed XML.*nbsp"),
        ("a.tmx", memory({"en": "a", "fr": "c"})[:-9], None, "line 3: not well-formed XML"),
        ("a.tmx", memory({"": "a"}), None, "line 2: this <tuv> has no xml:lang"),
        ("a.tmx", "<html/>", None, "no TMX units"),
        ("a.tmx", "", None, "not well-formed XML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, text, sides, message):
    with pytest.raises(InputError, match=message):
        read(name, text, sides=sides)


@pytest.mark.parametrize(
    ("files", "message"), [(("a.tmx", "b"), "give it alone"), (("-", "-"), "both files")]
)
def test_two_files_that_cant_be_two_sides(files, message):
    with pytest.raises(InputError, match=message):
        Corpus.read(*files)


@pytest.mark.parametrize("mark", ";,|\t")
def test_a_csv_file_may_declare_its_separator(read, mark):
    text = "sep=/\r\nid/es/en\r\n1/casa/house\r\n".replace("/", mark)
    assert read("declared.csv", text, sides="es,en") == [EMPTY, EMPTY, ("casa", "house")]


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("casa\thouse", "es,en"),
        ("casa\thouse", "2,4"),
        ("house\tcasa", "2,1"),
        ("en\tes\nhouse\tcasa", "es,en"),
        ("target\tsource\nhouse\tcasa", "es,en"),
    ],
)
def test_a_dev_set_of_two_columns_takes_the_sides_of_the_corpus_only_if_they_fit(read, text, sides):
    assert read("dev.tsv", text, sides=borrowed(sides))[-1] == ("casa", "house")


def test_borrowed_sides_that_half_fit_are_refused(read):
    with pytest.raises(InputError, match="no column is headed 'es'"):
        read("dev.tsv", "en\tfr\nhouse\tmaison", sides=borrowed("es,en"))


def test_tables_given_as_the_two_sides_get_a_notice(tmp_path, caplog):
    for name in "one.tsv", "two.csv":
        (tmp_path / name).write_text("casa\thouse\n")
    Corpus.read(tmp_path / "one.tsv", tmp_path / "two.csv")
    assert caplog.text.count("If it holds both, give it alone.") == 2
