/* Times every operation from C, on the tests' examples, at one row, some thousands, and ten times
 * that. Every free dimension of an example grows with its rows. ONLY=text picks operations. */
#include "../tests/c/calls.h"

#include <time.h>

enum { ROWS = 70000, MOST_GROWTH = 25 };

static double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double microseconds(const rg_op *op, rg_call call) {
    rg_context context = {.measure = true};
    OK(rg_op_run(op, &call, &context));
    void *workspace = malloc(context.workspace_needed + 1);
    context = (rg_context){workspace, context.workspace_needed};
    double best = INFINITY, start = now();
    for (int runs = 0; runs < 3 || now() - start < 0.01; runs++) {
        double before = now();
        OK(rg_op_run(op, &call, &context));
        best = fmin(best, now() - before);
    }
    free(workspace);
    return 1e6 * best;
}

static void time_operation(const rg_op *timed) {
    const char *name = rg_op_describe(timed).name;
    int64_t most = recipe_for(name)->most_rows ? recipe_for(name)->most_rows : ROWS;
    int64_t sizes[] = {1, most / 10, most};
    double times[2][3] = {{0}};
    for (int k = 0; k < 3; k++) {
        example e = make_example(timed, RG_FLOAT32, sizes[k], false);
        rg_array seeds[RG_MAX_ARRAYS] = {0};
        make_seeds(&e, seeds);
        rg_call call = forward(&e, UINT64_MAX);
        times[0][k] = microseconds(timed, call);
        if (e.info.differentiable)
            times[1][k] = microseconds(timed, derivative(&e, call, RG_VJP, seeds, UINT64_MAX));
        finish(&e);
    }
    printf("%-26s %6lld", name, (long long)most);
    for (int pass = 0; pass < 2 && times[pass][0]; pass++) {
        const double *t = times[pass];
        printf(" | %7.1f %8.0f %9.0f %c", t[0], t[1], t[2], t[2] > MOST_GROWTH * t[1] ? '!' : ' ');
    }
    printf("\n");
}

static void every_operation(void) {
    OK(rg_set_num_threads(0));
    printf("Microseconds at one row, a tenth of the rows and all: forward | backward.\n"
           "! marks a growth of over %d times.\n",
           MOST_GROWTH);
    EACH_OPERATION(op) {
        time_operation(op);
        free_temporaries();
    }
}

void run_tests(void) { RUN(every_operation); }
