/* Each level of a pyramid averages the one before by area. That is linear, so the JVP is the
 * forward pass, and the VJP goes back up, with each texel reading those that cover it. */
#include "backend/task.h"
#include "raster/texture.h"

/* One level of each image. */
typedef struct mip_level {
    scalar *texels;
    int64_t image_stride, height, width;
} mip_level;

/* target = base + the weighted source. Either of those may have no texels. */
typedef struct resampling {
    mip_level target, base, source;
    int64_t channels;
    bool shrinks;
} resampling;

typedef struct footprint {
    int64_t first;
    int count;
    scalar weights[3];
} footprint;

/* The share of a coarse texel that the fine texel 2 * coarse + k has, along a side. */
RG_KERNEL scalar area_share(int64_t fine_side, int64_t coarse, int k) {
    int64_t half = fine_side / 2;
    if (fine_side % 2 == 0 || !half)
        return half ? R(0.5) : R(1);
    return (scalar)(k == 0 ? half - coarse : k == 1 ? half : coarse + 1) / (scalar)fine_side;
}

RG_KERNEL footprint footprint_of(bool shrinks, int64_t fine_side, int64_t i) {
    footprint f = {2 * i, fine_side == 1 ? 1 : 2 + (int)(fine_side % 2), {0, 0, 0}};
    if (!shrinks) {
        f.first = fine_side % 2 && i % 2 == 0 && i ? i / 2 - 1 : i / 2;
        f.count = (int)(RG_MIN(i / 2, side_at_level(fine_side, 1) - 1) - f.first + 1);
    }
    for (int k = 0; k < 3; k++)
        if (k < f.count)
            f.weights[k] = shrinks
                               ? area_share(fine_side, i, k)
                               : area_share(fine_side, f.first + k, (int)(i - 2 * (f.first + k)));
    return f;
}

/* With `taps` of 1 or 2, both sides are even, and a footprint has so many texels along each. */
RG_KERNEL void resample_run(const resampling *s, int64_t image, int64_t line, int64_t begin,
                            int64_t end, int64_t channels, int taps) {
    const mip_level *fine = s->shrinks ? &s->source : &s->target;
    footprint down = footprint_of(s->shrinks, fine->height, line);
    int64_t pitch = s->source.width * channels, at = line * s->target.width * channels;
    const scalar *source = s->source.texels + image * s->source.image_stride + down.first * pitch;
    const scalar *base = s->shrinks ? NULL : s->base.texels + image * s->base.image_stride + at;
    scalar *restrict target = s->target.texels + image * s->target.image_stride + at;
    for (int64_t x = begin; x < end; x++) {
        footprint along = {taps == 2 ? 2 * x : x >> 1, taps, {R(0.5), R(0.5), 0}};
        if (!taps)
            along = footprint_of(s->shrinks, fine->width, x);
        for (int64_t c = 0; c < channels; c++) {
            scalar sum = taps == 2 || (!taps && s->shrinks) ? 0 : base[x * channels + c];
            for (int j = 0; j < (taps ? taps : down.count); j++)
                for (int i = 0; i < along.count; i++)
                    sum += (taps ? R(0.25) : down.weights[j] * along.weights[i]) *
                           source[j * pitch + (along.first + i) * channels + c];
            target[x * channels + c] = sum;
        }
    }
}

RG_KERNEL void resample_even_run(const resampling *s, int64_t image, int64_t line, int64_t begin,
                                 int64_t end, int taps) {
    if (s->channels == 3)
        resample_run(s, image, line, begin, end, 3, taps);
    else if (s->channels == 4)
        resample_run(s, image, line, begin, end, 4, taps);
    else
        resample_run(s, image, line, begin, end, s->channels, taps);
}

RG_KERNEL void resample_level(const resampling *s, int64_t begin, int64_t end) {
    const mip_level *fine = s->shrinks ? &s->source : &s->target;
    int64_t width = s->target.width, height = s->target.height;
    while (begin < end) {
        int64_t line = begin / width % height, image = begin / width / height, x = begin % width;
        int64_t last = RG_MIN(width, x + end - begin), at = (line * width + x) * s->channels;
        if (!s->source.texels) {
            scalar *restrict target = s->target.texels + image * s->target.image_stride + at;
            const scalar *restrict base = s->base.texels + image * s->base.image_stride + at;
            for (int64_t i = 0; i < (last - x) * s->channels; i++)
                target[i] = base[i];
        } else if ((fine->width | fine->height) & 1) {
            resample_run(s, image, line, x, last, s->channels, 0);
        } else if (s->shrinks) {
            resample_even_run(s, image, line, x, last, 2);
        } else {
            resample_even_run(s, image, line, x, last, 1);
        }
        begin += last - x;
    }
}

RG_RANGE_TASK(resample_level, resampling)

#if RG_HOST
/* Of an array that has the levels from `first` up to `end`. */
static mip_level level_in(const rg_dims *dims, scalar *array, int first, int end, int level) {
    mip_level l = {array, 0, side_at_level(rg_dim(dims, 'H'), level),
                   side_at_level(rg_dim(dims, 'W'), level)};
    for (int k = first; k < end; k++) {
        l.texels = k == level && array ? array + l.image_stride : l.texels;
        l.image_stride += texels_at_level(dims, k) * rg_dim(dims, 'C');
    }
    return l;
}

rg_status RG_ENTRY(rg_build_pyramid)(const rg_job *job, rg_arena *arena) {
    const rg_dims *dims = &job->dims;
    const rg_port_data *in = &job->ports[PYRAMID_IMAGES], *out = &job->ports[PYRAMID_TEXELS];
    scalar *images = job->pass == RG_FORWARD ? in->value : in->derivative;
    scalar *texels = job->pass == RG_FORWARD ? out->value : out->derivative, *sums = NULL;
    int levels = (int)rg_dim(dims, TEXTURE_LEVEL_COUNT);
    bool shrinks = job->pass != RG_VJP;
    if (!shrinks)
        sums = rg_arena_take(arena, (size_t)(job->rows * (out->width - in->width)) * sizeof *sums);
    resampling s = {.channels = rg_dim(dims, 'C'), .shrinks = shrinks};
    for (int k = 0; k < levels && !arena->measuring && job->rows && s.channels; k++) {
        int level = shrinks ? k : levels - 1 - k;
        mip_level packed = level_in(dims, texels, 0, levels, level);
        mip_level apart =
            level ? level_in(dims, sums, 1, levels, level) : level_in(dims, images, 0, 1, 0);
        s.source = s.target;
        s.target = shrinks ? packed : apart;
        s.base = shrinks ? apart : packed;
        launch_resample_level(arena, job->rows * texels_at_level(dims, level), &s);
    }
    return RG_OK;
}
#endif
