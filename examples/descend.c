/* Traces and differentiates from C: a tilted triangle descends until three rays all hit it at
 * distance 2.
 *
 *   cc descend.c $(pkg-config --cflags --libs raygrad) -o descend && ./descend */
#include <raygrad/raygrad.h>

#include <stdio.h>
#include <stdlib.h>

static void check(rg_status status) {
    if (status != RG_OK) {
        (void)fprintf(stderr, "raygrad: %s\n", rg_last_error());
        exit(1);
    }
}

int main(void) {
    float vertices[9] = {0, 0, 0.3F, 1, 0, 0, 0, 1, -0.2F};
    int32_t faces[3] = {0, 1, 2};
    rg_mesh mesh = {.vertices = RG_ARRAY(vertices, 3, 3), .faces = RG_ARRAY(faces, 1, 3)};
    rg_scene *scene;
    int32_t shape;
    check(rg_scene_create(NULL, &scene));
    check(rg_scene_add_mesh(scene, &mesh, &shape));
    check(rg_scene_build(scene));

    float origins[9] = {0.1F, 0.1F, -1, 0.7F, 0.1F, -1, 0.1F, 0.7F, -1}, up[3] = {0, 0, 1};
    rg_rays rays = {.origins = RG_ARRAY(origins, 3, 3), .directions = RG_ARRAY(up, 3)};
    float t[3], grad_t[3], grad_vertices[9];
    int32_t shape_id[3], global_prim_id[3]; /* the tape: all that a derivative needs of a hit */
    rg_hits hits = {.t = RG_ARRAY(t, 3),
                    .shape_id = RG_ARRAY(shape_id, 3),
                    .global_prim_id = RG_ARRAY(global_prim_id, 3)};
    rg_hits grad_hits = {.t = RG_ARRAY(grad_t, 3)};
    rg_scene_derivatives gradients = {.vertices = RG_ARRAY(grad_vertices, 3, 3)};

    /* Ask once how much scratch memory the backward pass needs. */
    check(rg_scene_intersect(scene, &rays, &hits, NULL));
    rg_context context = {.measure = true};
    check(rg_scene_intersect_vjp(scene, &rays, &hits, &grad_hits, &gradients, &context));
    context = (rg_context){malloc(context.workspace_needed), context.workspace_needed};

    float loss = 0;
    for (int step = 0; step <= 40; step++) {
        check(rg_scene_intersect(scene, &rays, &hits, &context));
        loss = 0;
        for (int i = 0; i < 3; i++) {
            grad_t[i] = t[i] - 2;
            loss += grad_t[i] * grad_t[i] / 2;
        }
        check(rg_scene_intersect_vjp(scene, &rays, &hits, &grad_hits, &gradients, &context));
        for (int z = 2; z < 9; z += 3)
            vertices[z] -= 0.8F * grad_vertices[z];
        check(rg_scene_update_mesh_vertices(scene, shape, mesh.vertices));
        check(rg_scene_sync(scene));
        if (step % 10 == 0)
            printf("step %2d  loss %.2e  t %.4f %.4f %.4f\n", step, loss, t[0], t[1], t[2]);
    }
    free(context.workspace);
    rg_scene_destroy(scene);
    return loss < 1e-8F ? 0 : 1;
}
