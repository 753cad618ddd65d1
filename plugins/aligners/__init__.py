"""Word aligners and symmetrisers."""
