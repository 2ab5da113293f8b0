/* How a thread of a CUDA device takes its ray's layers, and evaluates them, a span at a time. */
#ifndef RG_SURFELS_SPANS_H
#define RG_SURFELS_SPANS_H

#include "surfels/blend.h"
#include "surfels/finder.h"
#include "surfels/hit.h"

typedef struct span_memory {
    found_span found;
    scalar t[RG_SPAN], alpha[RG_SPAN], normals[3 * RG_SPAN], weights[RG_SPAN], before[RG_SPAN];
} span_memory;

typedef struct span_reader {
    const rg_job *job;
    const rg_surfel_cloud *cloud;
    int64_t row;
    struct ray ray;
    const int32_t *saved_end; /* of its ids, if it need not search */
    layer_place place;
    span_memory *memory;
    layer_run run; /* the latest span */
} span_reader;

/* It will search for at most `most` layers. */
RG_KERNEL span_reader open_spans(const rg_job *job, const rg_surfel_cloud *cloud, int64_t row,
                                 int32_t most, span_memory *m) {
    span_reader s = {job, cloud, row};
    mask flag;
    bool live = load_one_ray(job, cloud, false, row, &s.ray, &flag);
    s.place = before_first_layer(&s.ray, live ? most : 0);
    s.memory = m;
    s.run = (layer_run){
        0,          m->found.ids, m->t, m->alpha, rg_wants(job, RENDER_NORMAL) ? m->normals : NULL,
        m->weights, m->before};
    return s;
}

RG_KERNEL span_reader open_saved_spans(const rg_job *job, const rg_surfel_cloud *cloud, int64_t row,
                                       span_memory *m) {
    const rg_port_data *saved = &job->ports[RENDER_IDS];
    int32_t count = rg_saved_count(job, row);
    span_reader s = open_spans(job, cloud, row, count, m);
    if (count && count <= saved->width) {
        s.saved_end = (const int32_t *)saved->value + row * saved->width + count;
        s.place.left = count;
    }
    return s;
}

/* Sets the run's count and ids. A saved id that is out of range ends the ray. */
RG_KERNEL void list_span(span_reader *s) {
    if (!s->saved_end) {
        s->run.count = find_span(s->cloud, &s->ray, &s->place, &s->memory->found);
        return;
    }
    for (s->run.count = 0; s->run.count < RG_SPAN && s->place.left; s->place.left--) {
        int32_t id = s->saved_end[-s->place.left];
        if ((uint32_t)id >= (uint32_t)s->job->ports[CENTERS].length) {
            s->place.left = 0;
            return;
        }
        s->memory->found.ids[s->run.count++] = id;
    }
}

RG_KERNEL disc_hit hit_in_span(const span_reader *s, int32_t i, bool oriented) {
    const rg_job *job = s->job;
    int32_t id = s->run.ids[i];
    disc_hit h;
    h.disc.center = from_array(value_at(job, CENTERS, id));
    h.disc.tangents[0] = from_array(value_at(job, TANGENT_U, id));
    h.disc.tangents[1] = from_array(value_at(job, TANGENT_V, id));
    h.opacity = *value_at(job, OPACITY, id);
    cross_hit(&h, from_array(value_at(job, RAY_ORIGINS, s->row)),
              from_array(value_at(job, RAY_DIRECTIONS, s->row)), s->cloud->options.alpha_cap);
    if (oriented)
        orient_hit(&h, s->cloud->options.face_forward);
    return h;
}

RG_KERNEL void store3(scalar *out, vec3 v) {
    out[0] = v.x;
    out[1] = v.y;
    out[2] = v.z;
}

/* Moves the run on to the next span. In float32 the search's t and alpha are the results. */
RG_KERNEL void read_span(span_reader *s, bool has_own_geometry) {
    span_memory *m = s->memory;
    list_span(s);
    bool known = !RG_DOUBLE && has_own_geometry && !s->run.normals;
    for (int32_t i = 0; i < s->run.count && known; i++) {
        m->t[i] = m->found.t[i];
        m->alpha[i] = m->found.alpha[i];
    }
    for (int32_t i = 0; i < s->run.count && !known; i++) {
        disc_hit h = hit_in_span(s, i, s->run.normals != NULL);
        m->t[i] = h.crossing.t;
        m->alpha[i] = alpha_of_hit(&h);
        if (s->run.normals)
            store3(m->normals + (ptrdiff_t)3 * i, normal_of_hit(&h));
    }
}

#endif
