"""The classic generative aligners: IBM Models 1 to 5, the hidden Markov model, and the diagonal model."""
