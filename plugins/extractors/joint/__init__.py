"""The joint phrase model (Marcu and Wong 2002). A concept is a phrase pair, as one unit of meaning."""
