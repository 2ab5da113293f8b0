def load_mesh(p):
    raise NotImplementedError


def load_meshes(p):
    raise NotImplementedError
