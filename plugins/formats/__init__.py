"""Other tools' files: importing models, and exporting them."""
