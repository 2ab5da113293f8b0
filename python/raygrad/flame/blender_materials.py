"""Materials that show the colors of points and volumes, in Cycles and EEVEE."""

from typing import Any


class _Graph:
    """A new material, to which nodes are added from left to right."""

    def __init__(self, bpy: Any, name: str) -> None:
        self.material = bpy.data.materials.new(name)
        if self.material.node_tree is None:
            self.material.use_nodes = True
        self._tree = self.material.node_tree
        self._tree.nodes.clear()

    def add(self, kind: str, inputs: dict[Any, Any], **settings: Any) -> Any:
        """Each input is a socket or a value. Returns the node's outputs."""
        count = len(self._tree.nodes)
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        node.location = 120 * count, -220 * (count % 2)
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in inputs.items():
            if hasattr(value, "is_output"):
                self._tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def attribute(self, name: str, **settings: Any) -> Any:
        outputs = self.add("Attribute", {}, attribute_name=name, **settings)
        return outputs[0 if name.endswith("color") else 2]


def for_points(bpy: Any, name: str, emission: float) -> Any:
    graph = _Graph(bpy, name)
    color = graph.attribute("ifs_color")
    lit, glowing = (graph.add(kind, {"Color": color})[0] for kind in ("BsdfDiffuse", "Emission"))
    solid = graph.add("MixShader", {0: emission, 1: lit, 2: glowing})[0]
    clear = graph.add("BsdfTransparent", {})[0]
    surface = graph.add("MixShader", {0: graph.attribute("opacity"), 1: clear, 2: solid})[0]
    graph.add("OutputMaterial", {"Surface": surface})
    return graph.material


def for_volume(bpy: Any, name: str, emission: float) -> Any:
    """It absorbs as much as it gives off, so thick parts reach their color and go no further."""
    graph = _Graph(bpy, name)
    # Interpolation would mix in the black of empty voxels.
    parts = {0: graph.attribute("color"), 1: graph.attribute("filled")}
    color = graph.add("VectorMath", parts, operation="DIVIDE")[0]
    parts = {
        0: graph.attribute("density"),
        1: graph.attribute("voxel_size", attribute_type="OBJECT"),
    }
    density = graph.add("Math", parts, operation="DIVIDE")[0]
    density = graph.add("Math", {0: density, 1: 1.0}, operation="MULTIPLY", label="Thickness")[0]
    lit = graph.add(
        "VolumePrincipled", {"Color": color, "Density": density, "Density Attribute": ""}
    )[0]
    dark = graph.add("VolumeAbsorption", {"Color": (0, 0, 0, 1), "Density": density})[0]
    light = graph.add("Emission", {"Color": color, "Strength": density})[0]
    glowing = graph.add("AddShader", {0: dark, 1: light})[0]
    graph.add(
        "OutputMaterial", {"Volume": graph.add("MixShader", {0: emission, 1: lit, 2: glowing})[0]}
    )
    return graph.material
