"""Every built-in plugin passes the checks that a third party's would."""

import pytest
from builtin import INSTALLED, configured

from phraseloom import Pipeline
from phraseloom.testing import check


@pytest.mark.parametrize("name", INSTALLED)
def test_a_built_in_keeps_its_contract(name, tmp_path):
    plugin, arguments = configured(name, tmp_path)
    check(plugin, **arguments)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lexicalised-reordering", {"model": "word", "orientations": "msd"}),
        ("ist-itg", {"soft": True}),
        ("ngram-lm", {"order": 1}),
        ("distortion", {"limit": 0}),
        ("cube", {"beam": 1, "unknown": "drop"}),
    ],
)
def test_so_it_does_with_other_options(name, options):
    check(Pipeline([name], {name: options}).plugins[name])
