#include "backend/row.h"
#include "points/pair.h"

typedef struct pair_state {
    ints query, point;
} pair_state;

RG_KERNEL mask pair_load(row *r, pair_state *s) {
    s->point = load_int(r, PAIR_INDEX);
    s->query = has(r, PAIR_OWNER) ? load_int(r, PAIR_OWNER) : owner_of(r, PAIR_QUERY);
    mask live = s->point >= 0;
    s->point = pick_int(live, s->point, splat_int(0));
    return live;
}

/* The search has written the values, so this runs only to write tangents. */
RG_KERNEL void pair_forward(row *r, const pair_state *s) {
    (void)s;
    real unused = R(0);
    emit(r, PAIR_DIST2, &unused, 1);
}

RG_KERNEL void pair_vjp(row *r, const pair_state *s) {
    real grad;
    cotangent(r, PAIR_DIST2, &grad, 1);
    grad += grad;
    int columns = port_of(r, PAIR_QUERY)->width;
    if (columns == 3) {
        vec3 pull = scale(
            sub(gather3(r, PAIR_QUERY, s->query), gather3(r, PAIR_REFERENCE, s->point)), grad);
        sink3_at(r, PAIR_QUERY, 0, s->query, pull);
        sink3_at(r, PAIR_REFERENCE, 0, s->point, negate(pull));
        return;
    }
    for (int k = 0; k < columns; k++) {
        real pull = (gather_column(r, PAIR_QUERY, s->query, k) -
                     gather_column(r, PAIR_REFERENCE, s->point, k)) *
                    grad;
        sink_column_at(r, PAIR_QUERY, 0, s->query, k, pull);
        sink_column_at(r, PAIR_REFERENCE, 0, s->point, k, -pull);
    }
}

RG_ROW_KERNEL(pair)
