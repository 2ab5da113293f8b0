"""How surfaces reflect light."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._arrays import Array
from .._record import Record
from .parameters import Parameter, Texture, with_arrays_replaced

#: The parameters of each kind, in the order of the library's `rg_material_kind`.
KINDS = {
    "classic": ("albedo", "specular", "exponent"),
    "principled": ("albedo", "f0", "roughness"),
    "metallic_roughness": ("base_color", "metallic", "roughness"),
    "custom": (),
}


@dataclass(eq=False, repr=False)
class Material(Record):
    """Make one with a class method. Its fields may be changed at any time.

    A parameter is a constant, an `Attribute`, a `Texture`, or a product of these. Colors are linear
    and may be given as one number. Roughness is clamped to [0.001, 1]; `f0` and `metallic` to
    [0, 1]. All class methods also take:

    Args:
        emission: the radiance that it gives off.
        opacity: from 0 to 1.
        alpha_cutoff: with it, opacity is 1 from this value up, and else 0.
        normal_map: a `Texture` of normals in the tangent frame, with green up the image unless
            `flip_green`. `normal_strength` scales their tilt.
        bump_map: a `Texture` of heights. `bump_strength` turns them into the world's units.
        two_sided: whether normals are turned toward the viewer; if not, backs are black.
    """

    kind: str
    _: KW_ONLY
    albedo: Parameter = None
    specular: Parameter = None
    exponent: Parameter = None
    f0: Parameter = None
    roughness: Parameter = None
    base_color: Parameter = None
    metallic: Parameter = None
    emission: Parameter = 0.0
    opacity: Parameter = 1.0
    alpha_cutoff: float | None = None
    normal_map: Texture | None = None
    normal_strength: Parameter = 1.0
    flip_green: bool = False
    bump_map: Texture | None = None
    bump_strength: Parameter = 1.0
    two_sided: bool = False
    function: Callable[..., Array] | None = None
    argument_names: tuple[str, ...] = ()
    arguments: tuple[Parameter, ...] = ()

    _settings = ("kind", "alpha_cutoff", "flip_green", "two_sided", "function", "argument_names")

    @classmethod
    def classic(
        cls,
        albedo: Parameter = 0.8,
        specular: Parameter = 0.0,
        exponent: Parameter = 32.0,
        **common: Any,
    ) -> Material:
        """Lambert's lobe plus Blinn and Phong's. Their sum can reflect more than it receives."""
        return cls("classic", albedo=albedo, specular=specular, exponent=exponent, **common)

    @classmethod
    def principled(
        cls,
        albedo: Parameter = 0.8,
        roughness: Parameter = 0.5,
        f0: Parameter = 0.04,
        **common: Any,
    ) -> Material:
        """A GGX lobe, and under it a diffuse one that gets the light which that leaves over."""
        return cls("principled", albedo=albedo, roughness=roughness, f0=f0, **common)

    @classmethod
    def metallic_roughness(
        cls,
        base_color: Parameter = 0.8,
        metallic: Parameter = 0.0,
        roughness: Parameter = 0.5,
        **common: Any,
    ) -> Material:
        """glTF's blend of a plastic and a metal, without the darkening of rough metals."""
        given = {"base_color": base_color, "metallic": metallic, "roughness": roughness}
        return cls("metallic_roughness", **given, **common)

    @classmethod
    def custom(
        cls,
        function: Callable[..., Array],
        parameters: Mapping[str, Parameter] | None = None,
        **common: Any,
    ) -> Material:
        """`function(normal, view, direction, **parameters)` gives the BRDF, without the cosine.

        It gets [..., Q, 3] unit vectors above the surface, and returns [..., Q, 3]. A constant
        reaches it as it is, and an attribute or a texture as [..., 1, C] with C 1 or 3.
        """
        names, values = tuple(parameters or ()), tuple((parameters or {}).values())
        return cls("custom", function=function, argument_names=names, arguments=values, **common)

    def _is_opaque(self) -> bool:
        return isinstance(self.opacity, int | float) and self.opacity >= 1

    def _parameters(self) -> dict[str, Parameter]:
        """Those that have an effect, but for a custom function's."""
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
        names = [*KINDS[self.kind], "emission", *["opacity"] * (not self._is_opaque())]
        for name, strength in (("normal_map", "normal_strength"), ("bump_map", "bump_strength")):
            if not isinstance(given := getattr(self, name), Texture | None):
                raise TypeError(f"{name} must be a Texture, not {type(given).__name__}")
            names += [name, strength] if given else []
        return {name: getattr(self, name) for name in names}

    def _replace_arrays(self, replace: Callable[[str, Array], Array]) -> Material:
        other = copy.copy(self)
        for name, parameter in self._parameters().items():
            setattr(other, name, with_arrays_replaced(parameter, name, replace))
        pairs = zip(self.arguments, self.argument_names, strict=True)
        other.arguments = tuple(with_arrays_replaced(*pair, replace) for pair in pairs)
        return other

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in KINDS.get(self.kind, ()))
        return f"Material.{self.kind}({shown})"
