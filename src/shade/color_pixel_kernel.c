/* Grading and compositing. A row is a pixel of one to four channels. */
#include "backend/row.h"
#include "math/elementary.h"
#include "raygrad/image.h"
#include "shade/color.h"

/* Gray is the x of its color. Channels that it lacks read as 0. */
typedef struct pixel {
    vec3 color;
    real alpha;
} pixel;

RG_KERNEL int channels_of(const row *r, int port) { return port_of(r, port)->width; }
RG_KERNEL bool has_alpha(const row *r, int port) { return channels_of(r, port) % 2 == 0; }

/* From `array`: the port's values, or cotangents. */
RG_ROUTINE void read_pixel(const row *r, int port, const void *array, pixel *p) {
    real c[4] = {R(0), R(0), R(0), R(0)};
    int count = channels_of(r, port);
    if (count == 4)
        read_own_rows(r, port, array, c, 4);
    else if (count == 3)
        read_own_rows(r, port, array, c, 3);
    else
        read_own_rows(r, port, array, c, count == 2 ? 2 : 1);
    p->color = make3(c[0], count == 2 ? R(0) : c[1], c[2]);
    p->alpha = count == 2 ? c[1] : c[3];
}

RG_KERNEL pixel pixel_cotangent(const row *r, int port) {
    pixel p;
    if (r->pass == RG_JVP) {
        int k = channels_of(r, port) == 2 ? 3 * r->component : r->component;
        p.color = make3(R(k == 0), R(k == 1), R(k == 2));
        p.alpha = R(k == 3);
    } else {
        read_pixel(r, port, port_of(r, port)->derivative, &p);
    }
    return p;
}

/* Emits an output, or sinks the gradient of an input. */
RG_ROUTINE void put_pixel(row *r, int port, const pixel *p) {
    int count = channels_of(r, port);
    real c[4] = {p->color.x, count == 2 ? p->alpha : p->color.y, p->color.z, p->alpha};
    bool is_output = r->job->outputs & RG_BIT(port);
#pragma GCC unroll 4
    for (int width = 1; width <= 4; width++)
        if (width == count && is_output)
            emit(r, port, c, width);
        else if (width == count)
            sink(r, port, c, width);
}

typedef struct grade_state {
    pixel given;
    vec3 rows[3], mixed, exposed;
    real gain, brightness;
} grade_state;

RG_KERNEL mask grade_load(row *r, grade_state *s) {
    read_pixel(r, GRADE_IMAGE, port_of(r, GRADE_IMAGE)->value, &s->given);
    s->given.alpha = has_alpha(r, GRADE_IMAGE) ? s->given.alpha : R(1);
    s->mixed = s->given.color;
    if (has(r, GRADE_MATRIX)) {
        real matrix[9];
        load(r, GRADE_MATRIX, matrix, 9);
        for (ptrdiff_t k = 0; k < 3; k++)
            s->rows[k] = from_array(matrix + 3 * k);
        s->mixed = dot_each(s->rows, s->given.color);
    }
    s->gain = R(1);
    if (has(r, GRADE_STOPS)) { /* whole stops are exact */
        real stops = load_or(r, GRADE_STOPS, R(0)), most = R(RG_EXPONENT_BIAS - 1);
        real whole = round_small(smaller(larger(stops, -most), most));
        s->gain = power_of_two(whole) * exponential((stops - whole) * R(0.69314718055994530942));
        s->gain = pick(absolute(stops) >= R(0), s->gain, stops);
    }
    s->brightness = load_or(r, GRADE_BRIGHTNESS, R(0));
    real lift = s->brightness * s->given.alpha;
    s->exposed = add(scale(s->mixed, s->gain), make3(lift, lift, lift));
    return all_lanes();
}

/* Reinhard's curve is x times this. It is 0 at infinity, where the curve is handled apart. */
RG_KERNEL real compression(real x, real alpha) {
    return alpha * reciprocal_or_zero(absolute(alpha) + absolute(x));
}

RG_KERNEL real reinhard(real x, real alpha) {
    real limit = with_sign_of(R(1), x) * alpha;
    return pick(absolute(x) == R(INFINITY), limit, x * compression(x, alpha));
}

RG_KERNEL real reinhard_vjp(real x, real alpha, real grad, real *grad_alpha) {
    real kept = compression(x, alpha), lost = keep(kept != R(0), R(1) - absolute(kept));
    *grad_alpha += grad * with_sign_of(lost * lost, x);
    return grad * kept * absolute(kept);
}

RG_KERNEL void grade_forward(row *r, const grade_state *s) {
    int finish = (int)r->job->options[0];
    vec3 c = s->exposed;
    real alpha = s->given.alpha;
    if (finish == RG_REINHARD)
        c = make3(reinhard(c.x, alpha), reinhard(c.y, alpha), reinhard(c.z, alpha));
    else if (finish == RG_PREMULTIPLY)
        c = scale(c, alpha);
    else if (finish == RG_UNPREMULTIPLY)
        c = keep3(alpha != R(0), make3(c.x / alpha, c.y / alpha, c.z / alpha));
    pixel result = {c, alpha};
    put_pixel(r, GRADE_RESULT, &result);
}

RG_ROUTINE void grade_vjp(row *r, const grade_state *s) {
    int finish = (int)r->job->options[0];
    pixel grad = pixel_cotangent(r, GRADE_RESULT);
    vec3 c = s->exposed;
    real alpha = s->given.alpha;
    if (finish == RG_REINHARD) {
        grad.color.x = reinhard_vjp(c.x, alpha, grad.color.x, &grad.alpha);
        grad.color.y = reinhard_vjp(c.y, alpha, grad.color.y, &grad.alpha);
        grad.color.z = reinhard_vjp(c.z, alpha, grad.color.z, &grad.alpha);
    } else if (finish == RG_PREMULTIPLY) {
        grad.alpha += dot(grad.color, c);
        grad.color = scale(grad.color, alpha);
    } else if (finish == RG_UNPREMULTIPLY) {
        real inverse = reciprocal_or_zero(alpha);
        grad.color = scale(grad.color, inverse);
        grad.alpha -= dot(grad.color, scale(c, inverse));
    }
    real grad_lift = grad.color.x + grad.color.y + grad.color.z;
    real grad_brightness = grad_lift * alpha;
    grad.alpha += grad_lift * s->brightness;
    grad.color = scale(grad.color, s->gain);
    real grad_stops = dot(grad.color, s->mixed) * R(0.69314718055994530942);
    sink(r, GRADE_BRIGHTNESS, &grad_brightness, 1);
    sink(r, GRADE_STOPS, &grad_stops, 1);
    if (has(r, GRADE_MATRIX)) {
        vec3 g = grad.color, x = s->given.color;
        real grad_matrix[9] = {g.x * x.x, g.x * x.y, g.x * x.z, g.y * x.x, g.y * x.y,
                               g.y * x.z, g.z * x.x, g.z * x.y, g.z * x.z};
        sink(r, GRADE_MATRIX, grad_matrix, 9);
        grad.color = blend(s->rows, g);
    }
    put_pixel(r, GRADE_IMAGE, &grad);
}

RG_ROW_KERNEL(grade)

typedef struct over_state {
    pixel top, below;
    real mask_value, opacity, share, passed;
} over_state;

RG_KERNEL mask over_load(row *r, over_state *s) {
    read_pixel(r, OVER_TOP, port_of(r, OVER_TOP)->value, &s->top);
    s->below.color = zero3();
    s->below.alpha = R(0);
    if (has(r, OVER_BELOW))
        read_pixel(r, OVER_BELOW, port_of(r, OVER_BELOW)->value, &s->below);
    s->mask_value = load_or(r, OVER_MASK, R(1));
    s->opacity = load_or(r, OVER_OPACITY, R(1));
    s->share = s->mask_value * s->opacity;
    s->passed = R(1) - s->share * s->top.alpha;
    return all_lanes();
}

RG_KERNEL void over_forward(row *r, const over_state *s) {
    pixel result = {add_scaled(scale(s->top.color, s->share), s->below.color, s->passed),
                    s->top.alpha * s->share + s->below.alpha * s->passed};
    put_pixel(r, OVER_RESULT, &result);
}

RG_KERNEL void over_vjp(row *r, const over_state *s) {
    pixel grad = pixel_cotangent(r, OVER_RESULT);
    pixel grad_below = {scale(grad.color, s->passed), grad.alpha * s->passed};
    grad.alpha -= dot(grad.color, s->below.color) + grad.alpha * s->below.alpha;
    pixel grad_top = {scale(grad.color, s->share), grad.alpha * s->share};
    real grad_share = dot(grad.color, s->top.color) + grad.alpha * s->top.alpha;
    real grad_mask = grad_share * s->opacity, grad_opacity = grad_share * s->mask_value;
    put_pixel(r, OVER_TOP, &grad_top);
    put_pixel(r, OVER_BELOW, &grad_below);
    sink(r, OVER_MASK, &grad_mask, 1);
    sink(r, OVER_OPACITY, &grad_opacity, 1);
}

RG_ROW_KERNEL(over)
