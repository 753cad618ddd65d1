import re

import numpy as np

from phraseloom.aligning import Aligned
from phraseloom.api import Corpus, Links
from phraseloom.grids import write_page


def test_only_whole_rectangles_of_links_are_outlined(tmp_path):
    block, lone, corner, apart = (
        [(0, 0), (0, 1), (1, 0), (1, 1)],
        [(2, 2)],
        [(3, 3), (3, 4), (4, 4)],
        [(5, 5), (5, 7)],
    )
    links = Links.from_pairs([block + lone + corner + apart])
    corpus = Corpus.from_pairs([("a b c d e f", "s t u v w x y z")])
    write_page(tmp_path / "page.html", Aligned(corpus, links, links, links, np.zeros(1)))
    cells = re.findall(r'<td class="link([^"]*)"', (tmp_path / "page.html").read_text("utf-8"))
    assert [cell.strip() for cell in cells] == ["top left", "top right", "bottom left", "bottom right"] + [
        ""
    ] * 6
