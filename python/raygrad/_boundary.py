"""Makes torch.compile record a public function as a whole, instead of reading its code."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from .frameworks import AWAITED, load_adapters

Function = TypeVar("Function", bound=Callable[..., Any])

#: Without their wrappers.
FUNCTIONS: dict[str, Callable[..., Any]] = {}

_MODULES = sys.modules
_PROBES: list[Callable[[], Any]] = []
_SPECIAL = ("__init__", "__post_init__", "__getitem__", "__len__")


def traceable(function: Function) -> Function:
    """For a function whose only effects are its result and a change to its first argument."""
    return _wrapped(function, True)


def untraced(function: Function) -> Function:
    """For any other public function or method, which ends a graph and runs as usual."""
    return _wrapped(function, False)


def _wrapped(function: Function, is_traceable: bool) -> Function:
    name = f"{function.__module__}.{function.__qualname__}"
    FUNCTIONS[name] = function

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if "torch" in _MODULES and _is_compiling():
            from .frameworks.pytorch_compile import call, call_outside

            return (call if is_traceable else call_outside)(name, args, kwargs)
        if "jax" in _MODULES and "jax" in AWAITED:
            load_adapters()
        return function(*args, **kwargs)

    # torch.compile keeps its graphs on the code object, and only a few on each.
    own = cast("Function", wrapper)
    own.__code__ = own.__code__.replace(co_name=function.__name__)
    return own


def _is_compiling() -> Any:
    """Or has passed over this frame, and would compile those that it calls one by one."""
    if not _PROBES:
        try:
            torch = _MODULES["torch"]
            frames = torch._C._dynamo.eval_frame
            _PROBES[:] = torch.compiler.is_dynamo_compiling, frames.get_eval_frame_callback
        except AttributeError:  # it is still being imported, or has been blocked with None
            return False
    return _PROBES[0]() or _PROBES[1]()


def make_methods_traceable(kind: type) -> None:
    def wrapped(function: Any) -> Any:
        is_ours = isinstance(function, FunctionType) and function.__code__.co_filename[0] != "<"
        return traceable(function) if is_ours and not hasattr(function, "__wrapped__") else function

    for name, member in list(vars(kind).items()):
        if name.startswith("_") and name not in _SPECIAL:
            continue
        if isinstance(member, property):
            setattr(kind, name, member.getter(wrapped(member.fget)))
        elif isinstance(member, classmethod):
            setattr(kind, name, classmethod(wrapped(member.__func__)))
        elif isinstance(member, FunctionType):
            setattr(kind, name, wrapped(member))
