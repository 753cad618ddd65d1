"""`phraseloom check`: what is wrong with a corpus, before any training."""
