"""What an object remembers of its flame: where the document is, and the edited values."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)

from .emitting import schedule


def _edited(owner, _context):
    if owner.id_data.raygrad_flame.live:
        schedule(owner.id_data)


class ValueSettings(bpy.types.PropertyGroup):
    """One number of an iterator, or up to three."""

    key: StringProperty()
    size: IntProperty()
    numbers: FloatVectorProperty(size=3, step=1, precision=3, update=_edited)


class IteratorSettings(bpy.types.PropertyGroup):
    is_open: BoolProperty(name="Show Values")
    entries: CollectionProperty(type=ValueSettings)


class FlameSettings(bpy.types.PropertyGroup):
    preset: StringProperty()
    path: StringProperty(name="Document", subtype="FILE_PATH", update=_edited)
    plugins: StringProperty(name="Plugins", subtype="DIR_PATH", update=_edited)
    index: IntProperty()
    count: IntProperty(
        name="Points", default=500_000, min=1, max=2**28, soft_max=10_000_000, update=_edited
    )
    radius_scale: FloatProperty(
        name="Radius Multiplier", default=1, min=1e-4, max=1e4, soft_max=4, step=1, update=_edited
    )
    radius_growth: FloatProperty(
        name="Growth",
        description="How much larger points may be where they are sparse",
        default=1,
        min=1,
        max=50,
        update=_edited,
    )
    seed: IntProperty(name="Seed", min=0, update=_edited)
    live: BoolProperty(name="Follow Edits", update=_edited)
    iterators: CollectionProperty(type=IteratorSettings)
    status: StringProperty()
    has_failed: BoolProperty()


CLASSES = (ValueSettings, IteratorSettings, FlameSettings)
