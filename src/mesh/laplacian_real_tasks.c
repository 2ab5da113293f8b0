/* The operation laplacian. Its matrix is symmetric, so every pass gathers over a vertex's
 * neighbors, and none scatters. A sum is the weighted vectors to them, then the weights. */
#include "backend/items.h"
#include "backend/task.h"

enum { VERTICES, STARTS, NEIGHBORS, NEIGHBOR_EDGES, WEIGHTS, AREAS, OFFSETS };
enum { VECTORS = OFFSETS + 1, LENGTHS, SUMS, LOSS };
enum { SUMS_PORT = WEIGHTS + 1 };

typedef struct ring_sums {
    const int32_t *starts, *neighbors, *edges;
    const scalar *source, *weights; /* without weights, each is 1 */
    scalar *target;
    int source_width, target_width;
    bool adds, counts; /* to what the target holds; the weights in its fourth column */
} ring_sums;

RG_KERNEL void sum_ring(const ring_sums *s, int64_t vertex) {
    const scalar *own = s->source + vertex * s->source_width;
    scalar x = 0, y = 0, z = 0, total = 0, *target = s->target + vertex * s->target_width;
    for (int32_t i = s->starts[vertex]; i < s->starts[vertex + 1]; i++) {
        const scalar *other = s->source + (int64_t)s->neighbors[i] * s->source_width;
        scalar weight = s->weights ? s->weights[s->edges[i]] : 1;
        x += weight * (other[0] - own[0]);
        y += weight * (other[1] - own[1]);
        z += weight * (other[2] - own[2]);
        total += weight;
    }
    target[0] = s->adds ? target[0] + x : x;
    target[1] = s->adds ? target[1] + y : y;
    target[2] = s->adds ? target[2] + z : z;
    if (s->target_width == 4)
        target[3] = s->counts ? total : 0;
}

RG_TASK(sum_ring, ring_sums)

typedef struct ring_weights {
    const int32_t *starts, *neighbors, *edges;
    const scalar *vertices, *grad_sums;
    scalar *grad_weights;
} ring_weights;

/* An edge's lower end writes for it. */
RG_KERNEL void weigh_ring_vjp(const ring_weights *w, int64_t vertex) {
    for (int32_t i = w->starts[vertex]; i < w->starts[vertex + 1]; i++) {
        int64_t other = w->neighbors[i];
        if (other <= vertex)
            continue;
        const scalar *near = w->grad_sums + 4 * vertex, *far = w->grad_sums + 4 * other;
        scalar grad = near[3] + far[3];
        for (int k = 0; k < 3; k++)
            grad += (near[k] - far[k]) * (w->vertices[3 * other + k] - w->vertices[3 * vertex + k]);
        w->grad_weights[w->edges[i]] = grad;
    }
}

RG_TASK(weigh_ring_vjp, ring_weights)

#if RG_HOST
rg_procedure RG_ENTRY(rg_sum_rings);
rg_status RG_ENTRY(rg_sum_rings)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    scalar *d_vertices = rg_derivative_of(job, VERTICES),
           *d_weights = rg_derivative_of(job, WEIGHTS);
    ring_sums s = {p[STARTS].value,   p[NEIGHBORS].value, p[NEIGHBOR_EDGES].value,
                   p[VERTICES].value, p[WEIGHTS].value,   rg_result_of(job, SUMS_PORT),
                   .source_width = 3, .target_width = 4,  .counts = true};
    if (job->pass == RG_FORWARD)
        return rg_launch_rows(arena, &RG_TASK_OF(sum_ring), job, &s);
    ring_sums moved = s;
    moved.counts = false;
    if (job->pass == RG_JVP) {
        moved.source = d_vertices;
        s.weights = d_weights;
        s.adds = d_vertices;
        launch_sum_ring(arena, d_vertices ? job->rows : 0, &moved);
        launch_sum_ring(arena, d_weights ? job->rows : 0, &s);
        return RG_OK;
    }
    moved.source = s.target;
    moved.source_width = 4;
    moved.target = d_vertices;
    moved.target_width = 3;
    launch_sum_ring(arena, d_vertices ? job->rows : 0, &moved);
    if (d_weights) {
        rg_fill(arena, d_weights, 0, (size_t)p[WEIGHTS].length * sizeof(scalar));
        ring_weights w = {s.starts, s.neighbors, s.edges, s.source, s.target, d_weights};
        launch_weigh_ring_vjp(arena, job->rows, &w);
    }
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "backend/cpu/simd.h"
#include "mesh/ports.h"
#include "points/reduction.h"

RG_ROW_BUILDS(rg_vertex_sum_kernel);
RG_REAL_PROCEDURE(sum_rings)

static rg_status match_rings(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'S') != rg_dim(&plan->dims, 'V') + 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "starts must have one more entry than vertices");
    if (!call->arrays[WEIGHTS].dtype != !call->arrays[NEIGHBOR_EDGES].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "weights and neighbor_edges must be given together");
    rg_set_dim(&plan->dims, 'L', rg_dim(&plan->dims, 'M') + 1);
    return rg_count_items(&call->arrays[OFFSETS], "offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "offsets", rg_dim(&plan->dims, 'V'), arena);
}

const rg_op rg_op_laplacian = {
    .name = "laplacian",
    .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
               {"starts", "S", 0, RG_INDEX, 'L'},
               {"neighbors", "M", 0, RG_INDEX, 'V'},
               {"neighbor_edges", "M", RG_OPTIONAL, RG_INDEX, 'E'},
               {"weights", "E", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"areas", "V", RG_OPTIONAL | RG_DIFFERENTIABLE},
               RG_ITEM_OFFSETS,
               {"vectors", "V,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"lengths", "V", RG_OUTPUT | RG_DIFFERENTIABLE | RG_SAVED},
               {"sums", "V,4", RG_OUTPUT | RG_DIFFERENTIABLE | RG_SAVED},
               RG_LOSSES},
    .options = {RG_REDUCTION_OPTION, {"squared", 0, 0, 1, true}},
    .resolve = match_rings,
    .check = check_items,
    .stages = {{.procedure = sum_rings,
                .rows = 'V',
                .ports = {{RG_READS, VERTICES},
                          {RG_READS, STARTS},
                          {RG_READS, NEIGHBORS},
                          {RG_READS, NEIGHBOR_EDGES},
                          {RG_READS, WEIGHTS},
                          {RG_WRITES, SUMS}},
                .differentiates = true},
               {.kernel = &rg_vertex_sum_kernel,
                .rows = 'V',
                .ports = {{RG_READS, SUMS},
                          {RG_READS, AREAS},
                          {RG_WRITES, VECTORS},
                          {RG_WRITES, LENGTHS}}},
               RG_REDUCTION_STAGE('V', LENGTHS, OFFSETS, LOSS, )}};

RG_TYPED_FUNCTIONS(rg_mesh_laplacian, laplacian, rg_laplacian)
#endif
