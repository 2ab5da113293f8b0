"""Imports a fractal flame as a point cloud, and emits it again as its values are edited."""

import bpy

from . import emitting, interface, settings

_CLASSES = (*settings.CLASSES, *interface.CLASSES)


def register():
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Object.raygrad_flame = bpy.props.PointerProperty(type=settings.FlameSettings)
    bpy.types.TOPBAR_MT_file_import.append(interface.draw_import)
    bpy.types.VIEW3D_MT_add.append(interface.draw_add)


def unregister():
    emitting.forget()
    bpy.types.VIEW3D_MT_add.remove(interface.draw_add)
    bpy.types.TOPBAR_MT_file_import.remove(interface.draw_import)
    del bpy.types.Object.raygrad_flame
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
