"""The translations of the dev set that a tuner picks among."""


class Candidates:
    pass
