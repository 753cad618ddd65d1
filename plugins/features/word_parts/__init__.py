"""Translating unknown words through the known words that they are made of, or share a stem with."""
