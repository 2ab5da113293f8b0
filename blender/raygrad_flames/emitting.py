"""Makes an object's points from its settings, once edits have paused."""

import bpy

import raygrad as rg

from . import documents

_PAUSE_SECONDS = 0.15
_waiting = set()  # objects by their session_uid, which outlasts an undo
_latest = {}  # one cloud, by all that decides its points


def cloud_of(settings):
    """A change of the radii alone needs no new points."""
    flame = documents.edited(settings)
    values = [tuple(entry.numbers) for shown in settings.iterators for entry in shown.entries]
    key = settings.preset, settings.path, settings.index, settings.count, settings.seed, *values
    if key not in _latest:
        _latest.clear()
        _latest[key] = rg.flame.points(flame, settings.count, seed=settings.seed)
    _latest[key].radius_scale = settings.radius_scale
    _latest[key].radius_growth = settings.radius_growth
    return _latest[key]


def describe(cloud):
    return f"Dimension {cloud.dimension:.2f}, spacing {cloud.spacing:.3g}"


def emit(owner):
    """A failure leaves the points as they were, and its cause in the panel."""
    settings = owner.raygrad_flame
    _waiting.discard(owner.session_uid)
    try:
        cloud = cloud_of(settings)
        rg.flame.to_blender(cloud, owner.name, into=owner)
    except (ValueError, OSError, MemoryError) as error:
        settings.status, settings.has_failed = str(error), True
    else:
        settings.status, settings.has_failed = describe(cloud), False


def emit_waiting():
    for owner in [owner for owner in bpy.data.objects if owner.session_uid in _waiting]:
        emit(owner)
    _waiting.clear()


def schedule(owner):
    _waiting.add(owner.session_uid)
    _stop_timer()
    bpy.app.timers.register(emit_waiting, first_interval=_PAUSE_SECONDS)


def _stop_timer():
    if bpy.app.timers.is_registered(emit_waiting):
        bpy.app.timers.unregister(emit_waiting)


def forget():
    _stop_timer()
    _latest.clear()
