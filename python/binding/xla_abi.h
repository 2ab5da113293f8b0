/* The little of XLA's foreign function interface that we use, as of its version 0.3. It is a plain
 * C layout, so nothing of jaxlib's is needed to build. tests/python/test_jax.py compares it with
 * jaxlib's header. */
#ifndef RG_BINDING_XLA_ABI_H
#define RG_BINDING_XLA_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_BOOL = 1, XLA_INT32 = 4, XLA_FLOAT32 = 11, XLA_FLOAT64 = 12 };
enum { XLA_ASKS_FOR_VERSION = 1, XLA_BAD_ARGUMENT = 3 };

/* Nearly every struct starts with this. */
typedef struct xla_head {
    size_t bytes;
    struct xla_extension *extension;
} xla_head;

typedef struct xla_version {
    xla_head head;
    int major, minor;
} xla_version;

typedef struct xla_handler_facts {
    size_t bytes;
    xla_version version;
    uint32_t traits;
} xla_handler_facts;

typedef struct xla_extension {
    size_t bytes;
    int kind;
    struct xla_extension *next;
    xla_handler_facts *facts; /* if it asks for the version */
} xla_extension;

typedef struct xla_buffer {
    xla_head head;
    int type;
    void *data;
    int64_t ndim, *shape;
} xla_buffer;

typedef struct xla_buffers {
    xla_head head;
    int64_t count;
    int *kinds;
    xla_buffer **items;
} xla_buffers;

typedef struct xla_number {
    int type;
    const int64_t *value;
} xla_number;

typedef struct xla_attributes {
    xla_head head;
    int64_t count;
    int *kinds;
    void *names;
    xla_number **items;
} xla_attributes;

typedef struct xla_complaint {
    xla_head head;
    const char *message;
    int code;
} xla_complaint;

/* A question to the runtime about the present call. */
typedef struct xla_question {
    xla_head head;
    void *context;
    union {
        void *stream;
        int32_t ordinal;
    } answer;
} xla_question;

/* Its functions return NULL, or an error to hand back. */
typedef struct xla_runtime {
    xla_head head;
    xla_version version;
    void *internal;
    void *(*make_error)(xla_complaint *);
    void *before_stream[3];
    void *(*get_stream)(xla_question *);
    void *before_ordinal[12];
    void *(*get_ordinal)(xla_question *);
} xla_runtime;

typedef struct xla_frame {
    xla_head head;
    const xla_runtime *runtime;
    void *context;
    int stage;
    xla_buffers operands, results;
    xla_attributes attributes;
} xla_frame;

#endif
