"""Operators, menu entries and the panel."""

import textwrap
from pathlib import Path
from types import SimpleNamespace

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

import raygrad as rg

from . import documents, emitting


class _Reporting:
    """An operator whose `run` may fail for a reason that the user should read."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def execute(self, context):
        try:
            self.run(context)
        except (ValueError, OSError, MemoryError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def _add_flame(context, name, count, **source):
    source = {"preset": "", "path": "", "plugins": "", "index": 0, **source}
    flame = documents.load(SimpleNamespace(**source))
    cloud = rg.flame.points(flame, count)
    owner = rg.flame.to_blender(cloud, name)
    settings = owner.raygrad_flame
    for key, value in {**source, "count": count, "status": emitting.describe(cloud)}.items():
        setattr(settings, key, value)
    documents.show(flame, settings)
    settings["live"] = True  # without the update, which would emit again
    for other in context.view_layer.objects.selected[:]:
        other.select_set(False)
    owner.select_set(True)
    context.view_layer.objects.active = owner


def _is_flame(context):
    return bool(context.object and context.object.raygrad_flame.iterators)


class ImportFlame(_Reporting, ImportHelper, bpy.types.Operator):
    """Import a fractal flame as a point cloud"""

    bl_idname, bl_label = "raygrad.import_flame", "Import Flame"

    filter_glob: StringProperty(default="*.ifsjson;*.flame;*.flam3;*.png", options={"HIDDEN"})
    count: IntProperty(name="Points", default=500_000, min=1, max=2**28)
    index: IntProperty(name="Flame", description="Which of an XML file's flames", min=0)
    plugins: StringProperty(name="Plugins", description="A folder of .ifstf files")

    def run(self, context):
        source = {"path": self.filepath, "plugins": self.plugins, "index": self.index}
        _add_flame(context, Path(self.filepath).stem, self.count, **source)


class AddFlame(_Reporting, bpy.types.Operator):
    """Add a fractal flame as a point cloud"""

    bl_idname, bl_label = "raygrad.add_flame", "Flame"

    preset: EnumProperty(name="Preset", items=[(key, key.title(), "") for key in rg.flame.PRESETS])
    count: IntProperty(name="Points", default=500_000, min=1, max=2**28)

    def run(self, context):
        _add_flame(context, self.preset.title(), self.count, preset=self.preset)


class _OfFlame(_Reporting):
    @classmethod
    def poll(cls, context):
        return _is_flame(context)


class EmitFlame(_OfFlame, bpy.types.Operator):
    """Make the points again, from the document and these values"""

    bl_idname, bl_label = "raygrad.emit_flame", "Emit"

    def run(self, context):
        emitting.forget()
        emitting.emit(context.object)


class ReloadFlame(_OfFlame, bpy.types.Operator):
    """Take the iterators' values from the document again"""

    bl_idname, bl_label = "raygrad.reload_flame", "Reload"

    def run(self, context):
        settings = context.object.raygrad_flame
        documents.show(documents.load(settings), settings)
        EmitFlame.run(self, context)


class ExportSplats(_OfFlame, ExportHelper, bpy.types.Operator):
    """Save the points as Gaussian splats"""

    bl_idname, bl_label, filename_ext = "raygrad.export_splats", "Export Splats", ".ply"

    def run(self, context):
        emitting.cloud_of(context.object.raygrad_flame).save(self.filepath)


class FlamePanel(bpy.types.Panel):
    bl_idname, bl_label = "RAYGRAD_PT_flame", "Flame"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "object"

    @classmethod
    def poll(cls, context):
        return _is_flame(context)

    def draw(self, context):
        layout, settings = self.layout, context.object.raygrad_flame
        for name in ("path", "plugins") * (not settings.preset) + (
            "count",
            "radius_scale",
            "radius_growth",
            "seed",
            "live",
        ):
            layout.prop(settings, name)
        buttons = layout.row(align=True)
        for operator in (EmitFlame, ReloadFlame, ExportSplats):
            buttons.operator(operator.bl_idname)
        for line in textwrap.wrap(settings.status, 50):
            layout.label(text=line, icon="ERROR" if settings.has_failed else "NONE")
        for shown in settings.iterators:
            box, icon = layout.box(), "TRIA_DOWN" if shown.is_open else "TRIA_RIGHT"
            box.prop(shown, "is_open", text=shown.name, icon=icon, emboss=False)
            for entry in shown.entries if shown.is_open else ():
                row = box.row(align=True)
                row.label(text=entry.name)
                for k in range(entry.size):
                    row.prop(entry, "numbers", index=k, text="")


def draw_import(menu, _context):
    menu.layout.operator(ImportFlame.bl_idname, text="Fractal Flame (.ifsjson, .flame)")


def draw_add(menu, _context):
    menu.layout.operator_menu_enum(AddFlame.bl_idname, "preset", icon="OUTLINER_OB_POINTCLOUD")


CLASSES = (ImportFlame, AddFlame, EmitFlame, ReloadFlame, ExportSplats, FlamePanel)
