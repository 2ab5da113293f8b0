/* Picks a world's walls. */
#include "accel/ray_search.h"
#include "accel/triangle_leaf.h"

#define RG_DOUBLE 1
#include "math/vector.h"

/* Of the area of half the world's box. */
#define LEAST_SHARE (1.0 / 32)

static void round_into(float target[3], vec3 v) {
    target[0] = (float)v.x;
    target[1] = (float)v.y;
    target[2] = (float)v.z;
}

static void consider(rg_world *world, const rg_triangle_leaf *leaf, int slot) {
    vec3 c[3];
    for (int k = 0; k < 3; k++)
        c[k] =
            make3(leaf->corners[k][0][slot], leaf->corners[k][1][slot], leaf->corners[k][2][slot]);
    vec3 edges[2] = {sub(c[1], c[0]), sub(c[2], c[0])};
    polar normal = normalize(cross(edges[0], edges[1]));
    if (!(normal.length / 2 > LEAST_SHARE * rg_half_area(world->bounds)))
        return;
    vec3 gradients[3];
    weight_gradients(edges, normal, gradients);
    rg_wall *wall = &world->walls[world->wall_count++];
    round_into(wall->corner, c[0]);
    round_into(wall->normal, normal.unit);
    round_into(wall->gradients[0], gradients[1]);
    round_into(wall->gradients[1], gradients[2]);
    wall->steepness = (float)(normalize(gradients[1]).length + normalize(gradients[2]).length);
    vec3 sizes = larger3(larger3(absolute3(c[0]), absolute3(c[1])), absolute3(c[2]));
    wall->size = (float)dot(absolute3(normal.unit), sizes);
}

/* Few boxes are large enough to hold a wall; `visits` bounds the search all the same. */
static void search(rg_world *world, const rg_node *node, int *visits) {
    for (int slot = RG_WIDTH - 1; slot >= 0 && --*visits > 0; slot--) {
        uint32_t child = node->child[slot];
        const float(*rows)[RG_WIDTH] = node->bounds;
        rg_box box = {{rows[0][slot], rows[2][slot], rows[4][slot]},
                      {rows[1][slot], rows[3][slot], rows[5][slot]}};
        if ((child & RG_TAG_ITEM) ||
            rg_half_area(box) < 2 * LEAST_SHARE * rg_half_area(world->bounds))
            continue;
        const char *below = world->tree + rg_child_offset(child);
        if (!(child & RG_TAG_LEAF))
            search(world, (const rg_node *)below, visits);
        for (int k = 0; (child & RG_TAG_LEAF) && k < RG_WIDTH && world->wall_count < RG_MAX_WALLS;
             k++)
            consider(world, (const rg_triangle_leaf *)below, k);
    }
}

void rg_find_walls(rg_world *world) {
    int visits = 16 * RG_WIDTH;
    world->wall_count = 0;
    search(world, (const rg_node *)world->tree, &visits);
}
