"""Small neural networks that are trained on the CPU and run inside the search."""
