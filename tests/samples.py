"""A small, valid file for each reader, and a function that gives what the reader makes of a file."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import attrs

from phraseloom import Corpus, Pipeline
from phraseloom.ablation.settings import read_settings, study_of
from phraseloom.api import format_links, parse_links, read_lines, read_pairs
from phraseloom.modelfolder import read_weights
from phraseloom.plugins.aligners.structural.dictionary import DictionaryMatch
from phraseloom.plugins.features.modality.lists import Lists
from phraseloom.plugins.features.ngrams import arpa, automaton
from phraseloom.plugins.formats.moses import import_model
from phraseloom.plugins.markers.glossary import Glossary
from phraseloom.treefiles import read_trees
from toys import listed_model

PAIRS = [("el niño come", "the boy eats"), ("mi casa , sí", "my house , yes")]
TMX = """\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4">
<header srclang="es" segtype="sentence" datatype="plaintext"/>
<body>
<tu><tuv xml:lang="en"><seg>the <bpt i="1">&lt;b&gt;</bpt>boy<ept i="1">&lt;/b&gt;</ept> eats</seg></tuv>
<tuv xml:lang="es"><seg>el <hi>niño</hi><ph>&lt;br/&gt;</ph>come</seg></tuv></tu>
<tu><note>A note</note><tuv xml:lang="ES"><prop type="x">1</prop><seg>mi casa ,
sí</seg></tuv><tuv lang="en"><seg><![CDATA[my house]]> <!-- a comment -->&#44; yes</seg></tuv></tu>
</body>
</tmx>
"""
CONLLU = """\
# text = el niño come
1\tel\tel\tDET\t_\t_\t2\tdet\t_\t_
2\tniño\tniño\tNOUN\t_\t_\t3\tnsubj\t_\t_
3\tcome\tcomer\tVERB\t_\t_\t0\troot\t_\t_

1-2\tmi\t_\t_\t_\t_\t_\t_\t_\t_
1\tm\tm\tDET\t_\t_\t3\tdet\t_\t_
2\ti\ti\tDET\t_\t_\t3\tdet\t_\t_
3\tcasa\tcasa\tNOUN\t_\t_\t0\troot\t_\t_
3.1\tes\tser\tAUX\t_\t_\t_\t_\t_\t_
4\t,\t,\tPUNCT\t_\t_\t5\tpunct\t_\t_
5\tsí\tsí\tINTJ\t_\t_\t3\tdiscourse\t_\t_
"""
PENN = """\
(ROOT (S (NP-SBJ (DT el) (NN niño))
  (VP (VB come) (NP (-NONE- *T*-1)))))
( (NP (NP (DT mi) (NN casa)) (, ,) (UH sí)))
"""
MOSES = {
    "moses.ini": """\
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
4 # words
[max-phrase-length]
5
[feature]
UnknownWordPenalty
WordPenalty
PhraseDictionaryMemory name=TM num-features=4 path=table input-factor=0 table-limit=7
LexicalReordering num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
Distortion
KENLM name=LM factor=0 path=lm.arpa order=3
[weight]
WordPenalty0= -1
TM= 0.1 0.2 0.3 0.4
LexicalReordering0= 0.1 0.2 0.3 0.4 0.5 0.6
Distortion0= 0.3
LM= 0.5
""",
    "table": """\
el ||| the ||| 0.5 0.25 0.125 1 ||| 0-0 ||| 4 3 2 ||| |||
el niño ||| &lt;s&gt; boy ||| 1e-30 0 1e-30 1e-30 ||| 1-0 0-1 ||| 1 1 1 ||| |||
niño ||| café ||| 0.1 0.2 0.3 0.4 ||| 0-0 ||| 5 5 5 ||| |||
""",
    "reordering": """\
niño ||| café ||| 0.1 0.1 0.8 0.1 0.1 0.8
el ||| the ||| 0.6 0.3 0.1 0.7 0.2 0.1
""",
    "lm.arpa": """\
\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-3\t<unk>
0\t<s>\t-0.5
-1\t</s>
-1\tthe\t-0.25
-2e0\tcafé

\\2-grams:
-0.125\tthe café\t-inf
-0.5\t<s> the\t-0.1

\\3-grams:
-0.1\t<s> the café

\\end\\
""",
}
PIPELINE = """\
plugins = ["words", "agreement-hmm", "consistent-phrases", "ngram-lm", "distortion", "glossary", "cube"]
max-length = 80

[ngram-lm]
order = 4

[distortion]
limit = "none"

[glossary]
path = "términos.tsv"
exclusive = false

[cube]
unknown = "drop"
threshold = 2.5
"""
STUDY = """\
title = "Años"
pipeline = "fast"
train = ["a.es", "a.en"]
seeds = 2
sizes = [100, "all"]
toggle = ["itg"]
metrics = ["bleu"]
swap.cube = ["stack"]
vary.ngram-lm.order = [2, 3]
set."cube.beam" = 5

[systems.terms]
with = ["glossary"]
set.glossary.path = "terms.tsv"
against = "baseline"
"""


class Sample(NamedTuple):
    name: str  # of the file
    text: str
    read: Callable[[Path], Any]
    modules: str  # a pattern for the modules that parse it
    beside: dict[str, str] = {}  # noqa: RUF012

    def write(self, folder: Path, data: bytes | None = None) -> Path:
        """Put the file, or other bytes under its name, in a folder with those that it needs."""
        for name, text in self.beside.items():
            (folder / name).write_bytes(text.encode())
        (folder / self.name).write_bytes(self.text.encode() if data is None else data)
        return folder / self.name


@cache
def toy():
    return listed_model({("el", "the"): 0.5, ("niño", "boy"): 0.5}, "xml-markup", "distortion", "cube")


def corpus(path):
    found = Corpus.read(path)
    return list(zip(found.source.lines(), found.target.lines()))


def links(path):
    found = parse_links(read_lines(path), str(path), corpus=Corpus.from_pairs(PAIRS))
    return format_links(found, scores=True)


def trees(path):
    found = read_trees(path, [source for source, _ in PAIRS])
    return [found[row] for row in range(len(found))]


def dictionary(path):
    entries = Corpus.from_pairs(read_pairs(path))
    return entries.source.lines(), entries.target.lines()


def edict(path):
    return [
        unicodedata.normalize("NFC", " | ".join([entry.term, entry.reading, *entry.glosses]))
        for entry in DictionaryMatch(path=path).entries()
    ]


def glossary(path):
    return toy().using(toy().pipeline.add(Glossary(path=path))).translate("El niño come en mi casa", jobs=1)


def markup(path):
    return toy().translate(read_lines(path), jobs=1)


def language_model(path):
    model = automaton.build(arpa.read(path))
    return model.vocabulary.words, [[part.tolist() for part in order] for order in automaton.listings(model)]


def moses(path):
    ((best,),) = import_model(path.with_name("moses.ini"), jobs=1).translations(["el niño come"], jobs=1)
    return best.text, best.score


def study(path):
    settings = read_settings(path)
    study_of(settings)
    return settings


def weights(path):
    edited = attrs.evolve(toy(), weights=read_weights(path.parent, toy().pipeline))
    return [(found.text, found.score) for found in edited.nbest("el niño", 2)]


def _joined(pattern):
    return "".join(pattern.format(*pair) for pair in PAIRS)


_PAIRS = r"files|pairfiles|corpus"
SAMPLES = {
    "joined": Sample("pairs.txt", _joined("{} ||| {}\n"), corpus, _PAIRS),
    "tsv": Sample("pairs.tsv", _joined("{}\t{}\n"), corpus, _PAIRS),
    "csv": Sample("pairs.csv", _joined('"{}","{}"\n'), corpus, _PAIRS),
    "tmx": Sample("pairs.tmx", TMX, corpus, "tmx"),
    "links": Sample("links.txt", "0-0 1?1 2-2:0.9\n0p0 1-1:1e-1 3-3\n", links, "pharaoh"),
    "penn": Sample("trees.mrg", PENN, trees, "tree.*"),
    "conllu": Sample("trees.conllu", CONLLU, trees, "tree.*"),
    "dictionary": Sample("words.tsv", "niño\tboy\nmi casa\tmy café\n", dictionary, "priors|pairfiles"),
    "edict": Sample(
        "edict",
        "保険 [ほけん] /(n) (1) insurance/{law} a guarantee/(P)/\nカフェ /(n) café (fre:)/\n",
        edict,
        r"structural\.dictionary",
    ),
    "glossary": Sample("terms.tsv", "niño\tlad\nmi casa\tmy café\n", glossary, "glossary|marks|pairfiles"),
    "markup": Sample(
        "input.txt",
        'el <n translation="café||a &amp; b" prob="0.8||0.2">niño</n> <wall/> el\n'
        "<zone> el niño </zone> el\n",
        markup,
        "markup|marks",
    ),
    "cues": Sample(
        "cues.txt",
        "source negation +2.5 jamás # never\ntarget question \\# ?\n",
        lambda path: Lists.read(path, "utf-8"),
        "lists",
    ),
    "arpa": Sample("lm.arpa", MOSES["lm.arpa"], language_model, "arpa.*|linking"),
    "phrase-table": Sample("table", MOSES["table"], moses, r"moses\.(tables|fields|escapes)", MOSES),
    "reordering-table": Sample("reordering", MOSES["reordering"], moses, r"moses\.(tables|fields)", MOSES),
    "moses-ini": Sample("moses.ini", MOSES["moses.ini"], moses, r"moses\.(ini|importing)", MOSES),
    "pipeline": Sample("pipeline.toml", PIPELINE, Pipeline.read, "pipeline|options|registry"),
    "study": Sample("study.toml", STUDY, study, r"ablation\.(settings|study|variants)"),
    "weights": Sample(
        "weights.toml",
        "[distortion]\ndistance = 0.25\n\n[listed]\nweight = -1\n",
        weights,
        "modelfolder",
    ),
}
TOKENS = [
    *"\n\r\t \xa0\u3000\u2028\x85\x1c\ufeff\u0301\u200bİß²٣日😀\"'\\()[]{}<>=#.,|",
    *("0", "-1", "32768", "4294967296", "9" * 30, "9" * 400, "1e39", "1e-400", "1e999", "nan", "inf", "-inf"),
    *(
        "true",
        "none",
        "[]",
        "{}",
        '""',
        "[[",
        "1979-05-27",
        "\\u0000",
        " ||| ",
        "<s>",
        "</s>",
        "&amp;",
        "&a;",
    ),
]
"""What readers tend to trip on."""
_PARTS = r"\w+|\W", r'"[^"\n]*"|\[[^\[\]]*\]|<[^<>]*>|[-\w.]+|\W', r".*\n|.+"


def mutated(text: str, draw: Random) -> str:
    """The text with one word, value or line dropped, replaced, extended or repeated."""
    parts = re.findall(draw.choice(_PARTS), text) or [""]
    place = draw.randrange(len(parts))
    own, other, token = parts[place], draw.choice(parts), draw.choice(TOKENS)
    parts[place] = draw.choice(["", token, token, other, own + token, own + other, own * draw.randrange(600)])
    return "".join(parts)
