/* What is discrete about pixels: labels, visible vertices, and bits of shadow. */
#include "backend/task.h"

typedef struct labeling {
    const int32_t *face, *labels, *faces;
    int32_t *label;
    uint8_t *visible;
    int64_t image_pixels, vertices;
} labeling;

/* Many pixels raise the same flag, and nobody lowers it. */
RG_KERNEL void raise_flag(uint8_t *flag) {
#if RG_HOST
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED))
        __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#else
    *flag = 1;
#endif
}

RG_KERNEL void label_pixel(const labeling *l, int64_t pixel) {
    int32_t face = l->face[pixel];
    if (l->label)
        l->label[pixel] = face < 0 ? -1 : l->labels[face];
    for (int k = 0; k < 3 && l->visible && face >= 0; k++)
        raise_flag(&l->visible[pixel / l->image_pixels * l->vertices +
                               (uint32_t)l->faces[3 * (int64_t)face + k] % (uint32_t)l->vertices]);
}

RG_TASK(label_pixel, labeling)

typedef struct shadow_marks {
    rg_port_data flags, words;
    int32_t *result;
    int bit;
} shadow_marks;

RG_KERNEL void mark_shadow(const shadow_marks *m, int64_t pixel) {
    uint32_t word =
        m->words.value ? ((const uint32_t *)m->words.value)[rg_row_in(&m->words, pixel)] : 0;
    m->result[pixel] = (int32_t)(word | (uint32_t)rg_is_active(&m->flags, pixel) << m->bit);
}

RG_TASK(mark_shadow, shadow_marks)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/render.h"

enum { FACE, LABELS, FACES, LABEL, VISIBLE };

static rg_status resolve_labels(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'B', (int64_t)call->options[0]);
    rg_set_dim(&plan->dims, 'V', (int64_t)call->options[1]);
    if (rg_dim(&plan->dims, 'N') % rg_dim(&plan->dims, 'B'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "images must divide the rows of face");
    return RG_OK;
}

static rg_status label_pixels(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    int64_t images = rg_dim(&job->dims, 'B'), vertices = rg_dim(&job->dims, 'V');
    labeling l = {p[FACE].value,
                  p[LABELS].value,
                  p[FACES].value,
                  p[LABEL].value,
                  vertices ? p[VISIBLE].value : NULL,
                  job->rows / images,
                  vertices};
    if (l.visible)
        rg_fill(arena, l.visible, 0, (size_t)(images * vertices));
    return rg_launch_rows(arena, &RG_TASK_OF(label_pixel), job, &l);
}

const rg_op rg_op_label_pixels = {
    .name = "label_pixels",
    .arrays = {{"face", "N", RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"labels", "F", 0, RG_INDEX},
               {"faces", "F,3", 0, RG_INDEX},
               {"label", "N", RG_OUTPUT, RG_INDEX},
               {"visible", "B,V", RG_OUTPUT, RG_FLAG}},
    .options = {{"images", 1, 1, INT32_MAX, true}, {"vertices", 7, 0, INT32_MAX, true}},
    .resolve = resolve_labels,
    .stages = {{.procedure = label_pixels,
                .rows = 'N',
                .ports = {{RG_READS, FACE},
                          {RG_READS, LABELS},
                          {RG_READS, FACES},
                          {RG_WRITES, LABEL},
                          {RG_WRITES, VISIBLE}}}}};

static rg_status mark_shadows(const rg_job *job, rg_arena *arena) {
    shadow_marks m = {job->ports[0], job->ports[1], job->ports[2].value, (int)job->options[0]};
    return rg_launch_rows(arena, &RG_TASK_OF(mark_shadow), job, &m);
}

const rg_op rg_op_mark_shadows = {
    .name = "mark_shadows",
    .arrays = {{"flags", "N", 0, RG_FLAG},
               {"words", "N", RG_OPTIONAL, RG_INDEX},
               {"result", "N", RG_OUTPUT, RG_INDEX}},
    .options = {{"bit", 0, 0, 31, true}},
    .independent_rows = true,
    .stages = {{.procedure = mark_shadows,
                .rows = 'N',
                .ports = {{RG_READS, 0}, {RG_READS, 1}, {RG_WRITES, 2}}}}};

RG_TYPED_FORWARD(rg_label_pixels, label_pixels, rg_pixel_labeling)
RG_TYPED_FORWARD(rg_mark_shadows, mark_shadows, rg_shadow_marking)
#endif
