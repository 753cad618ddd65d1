"""The sizes beyond which input is refused. Each is far above what real text needs."""

LONGEST_LINE = 1_000_000
"""Characters in a line of any file, and in a line to translate."""

LONGEST_PAIR = 2000
"""Units on a side of a pair to train on or to align, whatever `max_length` allows."""

LONGEST_PHRASE = 250
"""Words on a side of a phrase pair, or of an entry in a dictionary or glossary."""

LARGEST_VOCABULARY = 8_000_000
"""Distinct words in a text."""

LARGEST_TREE, DEEPEST_TREE = 10_000, 400
"""Words and levels in a tree."""

LONGEST_SEARCHED_TREE = 1000
"""Words in a sentence that is translated with its tree, and so can't be cut."""
