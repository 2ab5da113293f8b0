/* Boxes, spans and bins lose no pixel: drawing equals testing every face at every pixel. */
#include "harness.h"
#include "raster/figure.h"

enum { FACES = 400 / SLOWDOWN, HEIGHT = 70, WIDTH = 45 };

/* Small faces, slivers, and faces that reach far out or behind the camera. */
static void make_face(int kind, float corners[3][4]) {
    double x = uniform(-1.2, 1.2), y = uniform(-1.2, 1.2), size = pow(10, uniform(-2, 0.5));
    double along[2] = {uniform(-1, 1)};
    along[1] = uniform(-1, 1);
    for (int k = 0; k < 3; k++) {
        double w = kind == 2 ? uniform(-1, 1) : pow(10, uniform(kind == 3 ? -9 : 0, 1));
        double step = uniform(-size, size), spread = kind == 1 ? 1e-7 : size;
        double scale = kind >= 2 ? 1 : w;
        corners[k][0] = (float)((x + step * along[0] + uniform(-spread, spread)) * scale);
        corners[k][1] = (float)((y + step * along[1] + uniform(-spread, spread)) * scale);
        corners[k][2] = (float)(uniform(-1.5, 1.5) * w);
        corners[k][3] = (float)w;
    }
    if (kind == 1) { /* through a pixel's center */
        corners[0][0] = center_at((int32_t)below(WIDTH), WIDTH) * corners[0][3];
        corners[0][1] = center_at((int32_t)below(HEIGHT), HEIGHT) * corners[0][3];
    }
}

static void check_face(const rg_drawing *d, int32_t id, const int32_t *drawn, int *covered) {
    figure f = {.reach = (float)d->blur};
    bool is_whole = make_facet(d->clip, 4, &d->faces[(ptrdiff_t)3 * id], &f.face);
    if (d->blur)
        is_whole &= turning_of(&f.face) != 0 && !is_culled(d->cull, turning_of(&f.face), 0);
    for (int i = 0; i < HEIGHT * WIDTH; i++) {
        float depth, x = center_at(i % WIDTH, WIDTH), y = center_at(i / WIDTH, HEIGHT);
        bool expected = is_whole && covers(d, d->kind, &f, x, y, 1, &depth);
        CHECK(drawn[i] == (expected ? id : -1));
        *covered += expected;
    }
}

static void each_face_alone_covers_the_pixels_that_pass_its_test(void) {
    static float clip[FACES][3][4];
    static int32_t faces[FACES][3], offsets[FACES + 1], drawn[FACES][HEIGHT * WIDTH];
    for (int trial = 0, covered = 0; trial < 6; trial++, covered = 0) {
        for (int32_t i = 0; i < 3 * FACES; i++) {
            if (i % 3 == 0)
                make_face(i / 3 % 4, clip[i / 3]);
            faces[i / 3][i % 3] = i;
            offsets[i / 3 + 1] = i / 3 + 1;
        }
        rg_rasterization call = {RG_ARRAY(clip[0][0], (int64_t)3 * FACES, 4),
                                 RG_ARRAY(faces[0], FACES, 3),
                                 RG_ARRAY(offsets, FACES + 1),
                                 RG_ARRAY(drawn[0], FACES, HEIGHT, WIDTH),
                                 .height = HEIGHT,
                                 .width = WIDTH,
                                 .blur_px = trial % 2 * 1.7,
                                 .cull = trial % 3};
        OK(rg_rasterize(&call, roomy_context()));
        rg_drawing d = {{HEIGHT, WIDTH},
                        trial % 2 ? BLURRED_FACES : SHARP_FACES,
                        trial % 3,
                        call.blur_px,
                        clip,
                        .faces = faces[0]};
        for (int32_t id = 0; id < FACES; id++) {
            SUBJECT("trial %d, face %d", trial, id);
            check_face(&d, id, drawn[id], &covered);
        }
        CHECK(covered > 5 * FACES);
    }
}

void run_tests(void) { RUN(each_face_alone_covers_the_pixels_that_pass_its_test); }
