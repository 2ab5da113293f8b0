/* A small test harness. Each test file defines run_tests, and a failed check ends the program. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "raygrad/raygrad.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void run_tests(void);

_Noreturn void fail(const char *file, int line, const char *condition);

/* What a loop is working on, printed with a failure. */
extern char subject[200];
#define SUBJECT(...) (void)snprintf(subject, sizeof subject, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_NEAR(a, b, tolerance) CHECK(fabs((double)(a) - (double)(b)) <= (tolerance))
#define OK(call) CHECK((call) == RG_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(rg_last_error(), words))

void run_test(const char *name, void (*test)(void));
#define RUN(test) run_test(#test, test)

/* Zeroed memory of exactly this size, freed when the test ends. */
void *temporary(size_t bytes);
void free_temporaries(void);
#define NEW(type, count) ((type *)temporary(sizeof(type) * (size_t)(count)))

/* Sizes are this many times smaller under an emulator or a sanitizer. */
#ifdef SLOW_BUILD
enum { SLOWDOWN = 8 };
#else
enum { SLOWDOWN = 1 };
#endif

/* Each test starts from the same seed. */
double uniform(double low, double high);
int32_t below(int32_t bound);
void seed_from(const char *text);

/* Calls of the allocator and of pthread_create so far; the one numbered `failing_call` fails. */
extern atomic_long allocator_calls, failing_call;

/* A context whose workspace is large enough for any test's call. */
rg_context *roomy_context(void);

extern int32_t scene_device; /* where the helpers build scenes */
rg_scene *scene_of(const rg_mesh *mesh);
rg_mesh icosphere(int subdivisions, rg_dtype precision);

#endif
