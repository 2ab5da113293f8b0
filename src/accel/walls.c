/* Picks a world's walls. */
#include "accel/ray_search.h"
#include "accel/triangle_leaf.h"

#define RG_DOUBLE 1
#include "math/vector.h"

/* Of the area of half the world's box. */
#define LEAST_SHARE (1.0 / 32)
/* Of its diagonal squared; thinner triangles have no reliable normal. */
#define LEAST_AREA 0x1p-20

typedef struct survey {
    rg_world *world;
    rg_walls *walls;
    double least_area;
    int visits; /* few boxes are large enough to hold a wall; this bounds the search all the same */
} survey;

static void round_into(float target[3], vec3 v) {
    target[0] = (float)v.x;
    target[1] = (float)v.y;
    target[2] = (float)v.z;
}

static void consider(const survey *s, const rg_triangle_leaf *leaf, int slot) {
    rg_walls *walls = s->walls;
    rg_quad points[3];
    vec3 c[3];
    rg_box box = rg_empty_box();
    for (int k = 0; k < 3; k++) {
        const float(*corner)[RG_WIDTH] = leaf->corners[k];
        points[k] = (rg_quad){corner[0][slot], corner[1][slot], corner[2][slot]};
        c[k] = make3(points[k][0], points[k][1], points[k][2]);
        box = rg_box_union(box, (rg_box){points[k], points[k]});
    }
    if (isnan(c[0].x))
        return;
    vec3 edges[2] = {sub(c[1], c[0]), sub(c[2], c[0])};
    polar normal = normalize(cross(edges[0], edges[1]));
    if (normal.length / 2 <= s->least_area || walls->count == RG_MAX_WALL_FACES) {
        walls->rest = rg_box_union(walls->rest, rg_padded_box(box));
        return;
    }
    vec3 gradients[3];
    weight_gradients(edges, normal, gradients);
    memcpy(walls->corners[walls->count], points, sizeof points);
    walls->ids[walls->count] = leaf->ids[slot] + s->world->id_offset;
    rg_wall *wall = &walls->planes[walls->count++];
    wall->offset = (float)dot(normal.unit, c[0]);
    round_into(wall->corner, c[0]);
    round_into(wall->normal, normal.unit);
    round_into(wall->gradients[0], gradients[1]);
    round_into(wall->gradients[1], gradients[2]);
    wall->steepness = (float)(normalize(gradients[1]).length + normalize(gradients[2]).length);
    vec3 sizes = larger3(larger3(absolute3(c[0]), absolute3(c[1])), absolute3(c[2]));
    wall->size = (float)dot(absolute3(normal.unit), sizes);
}

static void search(survey *s, const rg_node *node) {
    for (int slot = RG_WIDTH - 1; slot >= 0; slot--) {
        uint32_t child = node->child[slot];
        const float(*rows)[RG_WIDTH] = node->bounds;
        rg_box box = {{rows[0][slot], rows[2][slot], rows[4][slot]},
                      {rows[1][slot], rows[3][slot], rows[5][slot]}};
        if ((child & RG_TAG_ITEM) || rg_half_area(box) < s->least_area || --s->visits < 0) {
            s->walls->rest = rg_box_union(s->walls->rest, box);
            continue;
        }
        const char *below = s->world->tree + rg_child_offset(child);
        if (!(child & RG_TAG_LEAF))
            search(s, (const rg_node *)below);
        for (int k = 0; (child & RG_TAG_LEAF) && k < RG_WIDTH; k++)
            consider(s, (const rg_triangle_leaf *)below, k);
    }
}

static double squared_diagonal(rg_box box) {
    double square = 0;
    for (int k = 0; k < 3; k++) {
        double side = RG_MAX((double)box.high[k] - box.low[k], 0);
        square += side * side;
    }
    return square;
}

void rg_find_walls(rg_world *world, rg_walls *walls) {
    double least = LEAST_AREA * squared_diagonal(world->bounds);
    bool is_tiny = world->bytes <= 2 * sizeof(rg_node) + RG_WIDTH * sizeof(rg_triangle_leaf);
    for (int attempt = !is_tiny; attempt < 2; attempt++) {
        double large = LEAST_SHARE * rg_half_area(world->bounds);
        survey s = {world, walls, attempt ? RG_MAX(least, large) : least, 8 * RG_WIDTH};
        walls->count = 0;
        walls->rest = rg_empty_box();
        search(&s, (const rg_node *)world->tree);
        if (walls->count < RG_MAX_WALL_FACES)
            break;
    }
    world->walls = walls->count ? walls : NULL;
}
