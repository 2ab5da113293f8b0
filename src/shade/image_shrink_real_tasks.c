/* Box downsampling. An index is a pixel of the smaller image, which owns its square of the larger.
 */
#include "backend/items.h"
#include "backend/task.h"
#include "shade/image.h"

typedef struct shrinking {
    scalar *large, *shrunk;
    int64_t width, channels, factor; /* the width is the smaller image's */
    bool spreads;
} shrinking;

/* `count` channels, at most four. */
RG_KERNEL void shrink_square(const shrinking *s, scalar *restrict large, scalar *restrict shrunk,
                             int64_t factor, int64_t channels, int count) {
    int64_t pitch = s->width * factor * channels;
    scalar area = (scalar)(factor * factor), sums[4] = {0, 0, 0, 0};
    for (int c = 0; c < count && s->spreads; c++)
        sums[c] = shrunk[c] / area;
    for (int64_t y = 0; y < factor; y++) {
        scalar line[4] = {0, 0, 0, 0};
        for (int64_t x = 0; x < factor && s->spreads; x++)
            memcpy(large + y * pitch + x * channels, sums, (size_t)count * sizeof *sums);
        for (int64_t x = 0; x < factor && !s->spreads; x++)
            for (int c = 0; c < count; c++)
                line[c] += large[y * pitch + x * channels + c];
        for (int c = 0; c < count && !s->spreads; c++)
            sums[c] += line[c];
    }
    for (int c = 0; c < count && !s->spreads; c++)
        shrunk[c] = sums[c] / area;
}

RG_KERNEL void shrink_run(const shrinking *s, int64_t begin, int64_t end, int64_t factor,
                          int64_t channels) {
    int64_t line = begin / s->width;
    scalar *large = s->large + (line * (factor - 1) * s->width + begin) * factor * channels;
    for (; begin < end; begin++, large += factor * channels)
        for (int64_t c = 0; c < channels; c += 4)
            shrink_square(s, large + c, s->shrunk + begin * channels + c, factor, channels,
                          (int)RG_MIN(channels - c, 4));
}

RG_KERNEL void shrink_usual_run(const shrinking *s, int64_t begin, int64_t end, int64_t channels) {
    if (s->factor == 2)
        shrink_run(s, begin, end, 2, channels);
    else
        shrink_run(s, begin, end, s->factor, channels);
}

RG_KERNEL void shrink_pixels(const shrinking *s, int64_t begin, int64_t end) {
    for (int64_t stop; begin < end; begin = stop) {
        stop = RG_MIN((begin / s->width + 1) * s->width, end);
        if (s->channels == 4)
            shrink_usual_run(s, begin, stop, 4);
        else if (s->channels == 3)
            shrink_usual_run(s, begin, stop, 3);
        else if (s->channels == 1)
            shrink_usual_run(s, begin, stop, 1);
        else
            shrink_run(s, begin, stop, s->factor, s->channels);
    }
}

RG_RANGE_TASK(shrink_pixels, shrinking)

#if RG_HOST
rg_procedure RG_ENTRY(rg_shrink_images);
rg_status RG_ENTRY(rg_shrink_images)(const rg_job *job, rg_arena *arena) {
    shrinking s = {rg_result_of(job, SHRINK_IMAGE), rg_result_of(job, SHRINK_RESULT),
                   rg_dim(&job->dims, 'X'),         rg_dim(&job->dims, 'C'),
                   (int64_t)job->options[0],        job->pass == RG_VJP};
    launch_shrink_pixels(arena, s.channels ? job->rows * rg_dim(&job->dims, 'Y') * s.width : 0, &s);
    return RG_OK;
}
#endif
