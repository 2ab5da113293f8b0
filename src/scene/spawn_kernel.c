#include "scene/spawn.h"

typedef struct spawn_state {
    vec3 origin, direction;
} spawn_state;

RG_KERNEL mask spawn_load(row *r, spawn_state *s) {
    placed_face f;
    mask live = load_placed_face(r, load_int(r, SPAWN_SHAPE), load_int(r, SPAWN_FACE), &f);
    s->direction = load3(r, SPAWN_DIRECTIONS);
    s->origin = spawn_origin(r, SPAWN_FRAMES, SPAWN_SCENE_ORIGIN, &f, load3(r, SPAWN_P),
                             load3(r, SPAWN_BARYCENTRIC), load3(r, SPAWN_SOURCES), s->direction);
    return live & is_finite3(s->origin) & is_finite3(s->direction);
}

RG_KERNEL void spawn_forward(row *r, const spawn_state *s) {
    emit3(r, SPAWN_NEW_ORIGINS, s->origin);
    emit3(r, SPAWN_NEW_DIRECTIONS, s->direction);
}

/* The move is of the order of rounding, and is held fixed. */
RG_KERNEL void spawn_vjp(row *r, const spawn_state *s) {
    (void)s;
    sink3(r, SPAWN_P, cotangent3(r, SPAWN_NEW_ORIGINS));
    sink3(r, SPAWN_DIRECTIONS, cotangent3(r, SPAWN_NEW_DIRECTIONS));
}

RG_ROW_KERNEL(spawn)
