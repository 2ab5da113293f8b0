"""Which points see each other."""

from .queries import Queries


class VisibilityQueries(Queries):
    __slots__ = ()
