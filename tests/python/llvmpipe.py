"""Mesa's software rasterizer, through OSMesa. It draws face ids, depth, and two interpolated
numbers that stand for barycentrics, which would need a copy of each vertex for each face.
"""

import ctypes
import ctypes.util

import numpy as np

LIBRARY = ctypes.util.find_library("OSMesa")

_SHADERS = {
    0x8B31: b"""#version 330
        layout(location = 0) in vec4 clip; out vec2 pair;
        void main() { gl_Position = clip; pair = clip.xy; }""",
    0x8B30: b"""#version 330
        in vec2 pair; layout(location = 0) out int face; layout(location = 1) out vec2 weights;
        void main() { face = gl_PrimitiveID; weights = pair; }""",
}
_TARGETS = {0x8CE0: 0x8235, 0x8CE1: 0x8230, 0x8D00: 0x8CAC}  # an int, two floats, and a float depth
_FRAMEBUFFER, _RENDERBUFFER, _VERTICES, _INDICES = 0x8D40, 0x8D41, 0x8892, 0x8893
_INT, _UNSIGNED, _FLOAT = 0x1404, 0x1405, 0x1406


def _address(array):
    return ctypes.c_void_p(array.ctypes.data)


class Llvmpipe:
    """One mesh in float32 clip coordinates. Making another replaces it."""

    def __init__(self, clip, faces, size):
        gl = self.gl = ctypes.CDLL(LIBRARY)
        self.size, self.corners, self._window = size, faces.size, np.zeros(4, np.uint8)
        gl.OSMesaCreateContextAttribs.restype = ctypes.c_void_p
        core_3_3 = np.int32([0x33, 0x34, 0x36, 3, 0x37, 3, 0])
        context = ctypes.c_void_p(gl.OSMesaCreateContextAttribs(_address(core_3_3), None))
        assert gl.OSMesaMakeCurrent(context, _address(self._window), 0x1401, 1, 1)
        gl.glGetString.restype = ctypes.c_char_p
        assert b"llvmpipe" in gl.glGetString(0x1F01)

        program = gl.glCreateProgram()
        for kind, text in _SHADERS.items():
            shader = gl.glCreateShader(kind)
            gl.glShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(text)), None)
            gl.glCompileShader(shader)
            gl.glAttachShader(program, shader)
        gl.glLinkProgram(program)
        gl.glUseProgram(program)

        gl.glBindFramebuffer(_FRAMEBUFFER, self._new(gl.glGenFramebuffers))
        for attachment, form in _TARGETS.items():
            buffer = self._new(gl.glGenRenderbuffers)
            gl.glBindRenderbuffer(_RENDERBUFFER, buffer)
            gl.glRenderbufferStorage(_RENDERBUFFER, form, *size[::-1])
            gl.glFramebufferRenderbuffer(_FRAMEBUFFER, attachment, _RENDERBUFFER, buffer)
        gl.glDrawBuffers(2, (ctypes.c_uint * 2)(0x8CE0, 0x8CE1))
        gl.glViewport(0, 0, *size[::-1])
        gl.glEnable(0x0B71)  # the depth test

        gl.glBindVertexArray(self._new(gl.glGenVertexArrays))
        for target, array in ((_VERTICES, np.float32(clip)), (_INDICES, np.int32(faces))):
            gl.glBindBuffer(target, self._new(gl.glGenBuffers))
            gl.glBufferData(target, ctypes.c_size_t(array.nbytes), _address(array), 0x88E4)
        gl.glVertexAttribPointer(0, 4, _FLOAT, 0, 0, None)
        gl.glEnableVertexAttribArray(0)
        assert not gl.glGetError()

    @staticmethod
    def _new(generate):
        name = ctypes.c_uint()
        generate(1, ctypes.byref(name))
        return name

    def draw(self):
        gl = self.gl
        gl.glClearBufferiv(0x1800, 0, (ctypes.c_int * 4)(-1))
        gl.glClearBufferfv(0x1800, 1, (ctypes.c_float * 4)())
        gl.glClear(0x100)
        gl.glDrawElements(4, self.corners, _UNSIGNED, None)
        gl.glFinish()

    def read(self):
        """Faces, and ndc depths."""
        face, depth = np.empty(self.size, np.int32), np.empty(self.size, np.float32)
        self.gl.glReadPixels(0, 0, *self.size[::-1], 0x8D94, _INT, _address(face))
        self.gl.glReadPixels(0, 0, *self.size[::-1], 0x1902, _FLOAT, _address(depth))
        return face, 2 * depth - 1
