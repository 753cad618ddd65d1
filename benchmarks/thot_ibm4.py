"""Thot's IBM 4, with its own schedule: from the files `source` and `target` to `forward` and `reverse`."""

from pathlib import Path

from machine.corpora import TextFileTextCorpus
from machine.tokenization import WHITESPACE_TOKENIZER
from machine.translation.thot import create_thot_symmetrized_word_alignment_model

corpus = TextFileTextCorpus("source").align_rows(TextFileTextCorpus("target")).tokenize(WHITESPACE_TOKENIZER)
with create_thot_symmetrized_word_alignment_model("ibm4") as model:
    model.emit_training_alignments = True
    with model.create_trainer(corpus) as trainer:
        trainer.train()
        trainer.save()
    for name, part in (
        ("forward", model.direct_word_alignment_model),
        ("reverse", model.inverse_word_alignment_model),
    ):
        with Path(name).open("w") as file:
            for row in range(part.training_alignment_count):
                links = part.get_training_alignment(row)
                if name == "reverse":
                    links.transpose()
                print(links, file=file)
