"""Back-off n-gram models over any `Text`: of words, of word classes, of letters.

`kneser_ney.estimate` and `arpa.read` give `Ngrams`. `automaton.build` turns those into a `Model`, which
kernels query and `arpa.write` writes.
"""
