import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from phraseloom import Corpus, Pipeline, Study, score
from phraseloom.ablation.changes import changes

NAME = r"<script>a|b $x^$ 5% \n *_[`&amp;日"
WORDS = ["<script>alert(1)</script>", "a|b", "$x^$", "5%", r"\input{x}", "{{7*7}}", '"><img/src=x>', "&lt;"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, text):
        self.texts.append(text.strip())


def corpus(steps, length):
    """Each source word is its translation after a letter."""
    lines = [[WORDS[(i + step * n) % len(WORDS)] for n in range(length)] for step in steps for i in range(8)]
    return Corpus.from_pairs((" ".join("q" + word for word in line), " ".join(line)) for line in lines)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    study = Study(Pipeline.preset("fast").remove("mira"), tokenized=True, sizes=[2, "all"], title=NAME)
    study = study.system(NAME, options={"cube": {"unknown": "drop"}}).system("bad", add=[NAME])
    train = Corpus.from_pairs(("q" + word, word) for word in WORDS * 2)
    return folder, study.run(train, corpus([1], 4), corpus([1, 3], 5), output=folder, cache=False)


def test_text_stays_text_in_the_page(finished):
    page = Page((finished[0] / "report.html").read_text("utf-8"))
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link"}
    assert all(address.startswith("#") for address in page.addresses)
    assert NAME in page.texts
    assert all(any(word in text.split() for text in page.texts) for word in WORDS)


@pytest.mark.parametrize("name", ["differences", "curves", "costs"])
def test_text_stays_text_in_the_plots(finished, name):
    texts = ElementTree.parse(finished[0] / f"{name}.svg").getroot().itertext()
    assert any(text.startswith(NAME) for text in texts)


def test_text_stays_text_in_markdown(finished):
    page = Page(
        MarkdownIt("gfm-like", {"linkify": False}).render((finished[0] / "results.md").read_text("utf-8"))
    )
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert page.texts.count(NAME) == 4
    assert any(f"No plugin is named '{NAME}'" in text for text in page.texts)


def test_text_stays_text_in_latex(finished):
    _, text = (finished[0] / "results.tex").read_text("utf-8").split("\n", 1)
    assert (
        r"\textless{}script\textgreater{}a\textbar{}b \$x\textasciicircum{}\$ 5\% \textbackslash{}n" in text
    )
    assert not re.search(r"(?<!\\)[%#_^<>|]", text)
    assert {len(re.findall(r"(?<!\\)&", line)) for line in text.split("\n\n")[0].splitlines()} == {0, 5}


def test_the_largest_changes_are_those_that_move_the_score_most(finished):
    results = finished[1]
    rows, references = (results[NAME, 2], results["baseline", 2]), results.plan.data.test.target.lines()
    new, old = ([sentence["text"] for sentence in row.cells[0]["sentences"]] for row in rows)

    def bleu(lines):
        return score(lines, references, tokenized=True)["bleu"]

    effects = [bleu([*old[:n], line, *old[n + 1 :]]) - bleu(old) for n, line in enumerate(new)]
    found = changes(results.plan, *rows)
    assert (found.better, found.worse) == (sum(e > 1e-9 for e in effects), sum(e < -1e-9 for e in effects))
    assert [change.effect for change in found.gains] == pytest.approx(sorted(effects, reverse=True)[:5])
    assert len(changes(results.plan, *reversed(rows)).losses) == 5
    assert all(change.after.sentence["text"] == new[change.line - 1] for change in found.gains)
