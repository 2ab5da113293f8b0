/* Runs a query that is a series of other calls. Its function runs twice: first with every call only
 * checked and measured, so that a failure writes nothing, and then for real. */
#ifndef RG_MIXED_STEPS_H
#define RG_MIXED_STEPS_H

#include "backend/backend.h"
#include "base/operation.h"
#include "raygrad/mixed.h"

typedef struct rg_steps {
    const rg_mixed_scene *scene;
    const rg_rays *rays;
    rg_dtype precision;
    rg_dims dims;
    rg_arena arena;
    rg_context context; /* for each of the calls */
    size_t most_workspace;
    int64_t done, count;
    const rg_context *outer;

    /* On a CUDA device: */
    rg_queue queue;
    struct rg_refusals *refusals;
} rg_steps;

typedef rg_status rg_query_function(rg_steps *steps, void *arguments);

/* The rays set the batch, the precision and the device. */
rg_status rg_run_steps(const rg_mixed_scene *scene, const rg_rays *rays,
                       rg_query_function *function, void *arguments, rg_context *context);

/* Makes one call, which must be given `&steps->context`. */
#define RG_STEP(steps, call) RG_TRY(rg_count_step(steps, call))
rg_status rg_count_step(rg_steps *steps, rg_status status);

/* Every query must end with this, for all that it has written; it may come several times. If a
 * device has refused a value in any step, it spoils the arrays and tells the caller's record.
 * `arrays` is an rg_array, or a list or struct of them, any of which may be left out. */
void rg_vouch_for(rg_steps *steps, const void *arrays, size_t bytes);
void rg_vouch_for_inputs(rg_steps *steps, const rg_mixed_derivatives *gradients);

/* Prepares for that, on a CUDA device. */
void rg_start_refusals(rg_steps *steps);

/* A temporary with a row for each ray, of a shape such as "N,3". */
rg_array rg_take_rows(rg_steps *steps, rg_dtype dtype, const char *shape);

/* A temporary like `model`, or none if that is not given. */
rg_array rg_take_like(rg_steps *steps, rg_array model);

/* Checks a caller's array that has an element for each ray. */
rg_status rg_check_rows(const rg_steps *steps, const rg_array *array, const char *name,
                        rg_dtype dtype);

/* Adds a temporary to an array like it, if there is one. */
void rg_add_temporary(rg_steps *steps, rg_array total, rg_array term);

/* The rays as a part takes them, ending at `best_t` if that is given. */
rg_status rg_limit_rays(rg_steps *steps, rg_array best_t, bool for_grid, rg_rays *limited);

#if RG_HOST
static inline rg_sdf_rays rg_rays_in_grid(const rg_mixed_grid *grid, const rg_rays *rays) {
    return (rg_sdf_rays){grid->grid, rays->origins, rays->directions,      rays->tmin,
                         rays->tmax, rays->active,  .method = grid->method};
}
#endif

#endif
