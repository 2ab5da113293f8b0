"""Our names in the tables for users of other libraries exist, and so do their keywords."""

import functools
import inspect
import re
from pathlib import Path

import raygrad as rg

PAGE = Path(__file__).parents[2] / "docs" / "peers.md"


def problem(path, arguments=""):
    *owners, last = path.split(".")
    owner = functools.reduce(getattr, owners, rg)
    if not hasattr(owner, last):
        return f"there is no {path}"
    if arguments:
        known = set(inspect.signature(getattr(owner, last)).parameters)
        if "controls" in known:
            known |= set(rg.Controls.__annotations__)
        if unknown := set(re.findall(r"(\w+)=", arguments)) - known:
            return f"{path} takes no {unknown}"
    return None


def test_our_names_exist():
    names = re.findall(r"`rg\.([\w.]+)([^`]*)`", PAGE.read_text(encoding="utf-8"))
    assert len(names) > 100
    assert [found for name in names if (found := problem(*name))] == []


def test_a_wrong_name_or_keyword_is_noticed():
    assert problem("Hit.is_valid")
    assert problem("radio.paths", "(los=)")
