/* How calls.c makes up a call of each operation. recipes/ has a file for each area. */
#ifndef TESTS_EXAMPLE_H
#define TESTS_EXAMPLE_H

#include "base/array.h"
#include "devices.h"
#include "raygrad/operation.h"

enum { MOST_HELD = 12 };

typedef struct example {
    const rg_op *op;
    rg_op_info info;
    rg_call call;
    rg_array shapes[RG_MAX_ARRAYS];
    const struct recipe *recipe;
    int64_t rows;
    int32_t device;             /* where the object is built and calls run */
    const char *without_effect; /* inputs that may change nothing in this example */
    void *object;
    rg_array held[MOST_HELD]; /* what the object is built from, as in fixture.names */
} example;

/* The object that an operation works on. */
typedef struct fixture {
    const char *names[MOST_HELD];
    void (*make)(example *e, rg_dims *dims); /* fills `held`, and sets the object's dimensions */
    void *(*build)(const example *e);
    void (*destroy)(void *object); /* takes NULL */
} fixture;

/* Inputs are random, mostly in (-1, 1), and each dimension has the example's number of rows. */
typedef struct recipe {
    const char *operation;
    uint32_t hash; /* of its results, in every build */
    const fixture *fixture;
    const char *sizes;          /* other sizes, such as "K3C2" */
    void (*adjust)(example *e); /* may change inputs and options, or leave inputs out */
    int64_t most_rows;          /* if 70,001 would be too slow */
    /* Inputs whose derivatives hold samples in place, and so are not the results' differences. */
    const char *estimated;
} recipe;

/* Four shapes around the origin: a smooth sphere, a flat-shaded grid with uv, and an instance of
 * each. */
extern const fixture scene_fixture;

/* The array with new, uniformly random contents. Flags are mostly true. */
rg_array filled(rg_array array, double low, double high);

/* An input, or an array that the object is built from. */
rg_array *named(example *e, const char *name);

/* Gives such an array new random contents, and sets an option if the operation has it. */
void refill(example *e, const char *name, double low, double high);
void set_option(example *e, const char *name, double value);

#endif
