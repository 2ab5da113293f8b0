/* How the edges of one path share a wavefront: its spreading, each edge's distance parameter, and
 * the weights of the slope terms.
 *
 * Move each edge point by b along its beta and by x along its phi. To second order the path grows
 * by (b, x) H (b, x) / 2, and the field is a Gaussian integral over each b and half of each x. An
 * edge far from its shadow boundaries pins its x to 0. One on a boundary lets half the wave by
 * undisturbed, as if its x were free. So each edge is replaced by a spring on its x, and then taken
 * exactly against the springs of the others, with a first correction for each pair.
 *
 * Stiff springs give the usual astigmatic spreading and slope diffraction. A slack one gives the
 * path without that edge, so the total field is continuous even where transition zones overlap.
 * The whole is reciprocal, and exact for two or three knife edges in line. */
#ifndef RG_WAVE_FORMULAS_EDGE_COUPLING_H
#define RG_WAVE_FORMULAS_EDGE_COUPLING_H

#include "wave/formulas/edge_path.h"

enum { COUPLED = 2 * MOST_EDGES };

/* Pairs of edges are numbered by the sum of their numbers, less one. Gradients have this type too.
 */
typedef struct coupling_inputs {
    real inverse_lengths[MOST_LEGS];
    real springs[MOST_EDGES];
    /* On the leg into edge j > 0: its phi, in the previous edge's phi and beta. */
    real cosines[MOST_EDGES], sines[MOST_EDGES];
} coupling_inputs;

typedef struct coupling_outputs {
    real amplitude;                 /* the spreading, times the root of each distance */
    real distances[MOST_EDGES];     /* L / sin^2 beta */
    real reaches[MOST_EDGES];       /* the same along the edge, for its ends */
    real slope_weights[MOST_EDGES]; /* by pair */
} coupling_outputs;

typedef struct edge_coupling {
    coupling_inputs in;
    real parities[MOST_EDGES]; /* -1 where the nearest boundary is a reflection's, which flips x */
    coupling_outputs out;
    real hessian[COUPLED][COUPLED], covariance[COUPLED][COUPLED];
    real freedoms[MOST_EDGES]; /* 1 - spring * variance, without its cancellation */
} edge_coupling;

RG_KERNEL void fill_hessian(const edge_path *p, edge_coupling *c) {
    const coupling_inputs *in = &c->in;
    memset(c->hessian, 0, sizeof c->hessian);
    for (int j = 0; j < p->order; j++) {
        int b = 2 * j, x = b + 1;
        c->hessian[b][b] = c->hessian[x][x] =
            pick(p->present[j], in->inverse_lengths[j] + in->inverse_lengths[j + 1], R(1));
        if (!j)
            continue;
        real link = keep(p->present[j], -in->inverse_lengths[j]);
        real straight = link * in->cosines[j], skew = link * in->sines[j];
        c->hessian[b][b - 2] = c->hessian[b - 2][b] = straight;
        c->hessian[x][b - 2] = c->hessian[b - 2][x] = skew;
        c->hessian[b][x - 2] = c->hessian[x - 2][b] = -skew * c->parities[j - 1];
        c->hessian[x][x - 2] = c->hessian[x - 2][x] = straight * c->parities[j - 1];
    }
}

RG_KERNEL void fill_hessian_vjp(const edge_path *p, const edge_coupling *c,
                                real grad[COUPLED][COUPLED], coupling_inputs *grad_in) {
    for (int j = 0; j < p->order; j++) {
        int b = 2 * j, x = b + 1;
        real grad_diagonal = keep(p->present[j], grad[b][b] + grad[x][x]);
        grad_in->inverse_lengths[j] += grad_diagonal;
        grad_in->inverse_lengths[j + 1] += grad_diagonal;
        if (!j)
            continue;
        real grad_straight = grad[b][b - 2] + grad[b - 2][b] +
                             (grad[x][x - 2] + grad[x - 2][x]) * c->parities[j - 1];
        real grad_skew = grad[x][b - 2] + grad[b - 2][x] -
                         (grad[b][x - 2] + grad[x - 2][b]) * c->parities[j - 1];
        real link = keep(p->present[j], -c->in.inverse_lengths[j]);
        grad_in->cosines[j] += grad_straight * link;
        grad_in->sines[j] += grad_skew * link;
        grad_in->inverse_lengths[j] -=
            keep(p->present[j], grad_straight * c->in.cosines[j] + grad_skew * c->in.sines[j]);
    }
}

/* Inverts a positive definite matrix in place (Gauss and Jordan), and lists the inverse pivots. */
RG_KERNEL void invert_definite(real m[COUPLED][COUPLED], int size, real *inverse_pivots) {
    for (int k = 0; k < size; k++) {
        real inverse = inverse_pivots[k] = R(1) / m[k][k];
        m[k][k] = R(1);
        for (int column = 0; column < size; column++)
            m[k][column] *= inverse;
        for (int i = 0; i < size; i++) {
            if (i == k)
                continue;
            real factor = m[i][k];
            m[i][k] = R(0);
            for (int column = 0; column < size; column++)
                m[i][column] -= factor * m[k][column];
        }
    }
}

/* The correlation of two edges' x, as the sine and cosine of an angle. */
typedef struct pair_correlation {
    real inverse_spread, sine, cosine, parity;
} pair_correlation;

RG_KERNEL pair_correlation correlate(const edge_coupling *c, int first, int second) {
    int x = 2 * first + 1, y = 2 * second + 1;
    pair_correlation pair;
    pair.inverse_spread = R(1) / (root(c->covariance[x][x]) * root(c->covariance[y][y]));
    pair.sine = c->covariance[x][y] * pair.inverse_spread;
    pair.cosine = root(larger(R(1) - pair.sine * pair.sine, R(1e-7)));
    pair.parity = second == 2 ? c->parities[1] : R(1);
    return pair;
}

/* Needs `in` and `parities`, of which the first is 1. */
RG_ROUTINE void couple_edges(const edge_path *p, edge_coupling *c) {
    const real *inverse_lengths = c->in.inverse_lengths;
    if (p->order == 1) {
        c->out.distances[0] = c->out.reaches[0] = R(1) / (inverse_lengths[0] + inverse_lengths[1]);
        c->out.amplitude = c->out.distances[0] * inverse_lengths[0] * inverse_lengths[1];
        return;
    }
    real inverse_pivots[COUPLED];
    fill_hessian(p, c);
    memcpy(c->covariance, c->hessian, sizeof c->hessian);
    for (int j = 0; j < p->order; j++)
        c->covariance[2 * j + 1][2 * j + 1] += c->in.springs[j];
    invert_definite(c->covariance, 2 * p->order, inverse_pivots);

    c->out.amplitude = inverse_lengths[0];
    for (int j = 0; j < p->order; j++) {
        int b = 2 * j, x = b + 1;
        c->freedoms[j] = R(0);
        for (int i = 0; i < 2 * p->order; i++)
            c->freedoms[j] += c->hessian[x][i] * c->covariance[i][x];
        real per_freedom = R(1) / c->freedoms[j];
        c->out.distances[j] = c->covariance[x][x] * per_freedom;
        c->out.reaches[j] = c->covariance[b][b];
        real width = root(inverse_pivots[b] * (inverse_pivots[x] * per_freedom));
        c->out.amplitude *= pick(p->present[j], width * inverse_lengths[j + 1], R(1));
        for (int first = 0; first < j; first++) {
            pair_correlation pair = correlate(c, first, j);
            c->out.slope_weights[first + j - 1] =
                angle_of(pair.sine, pair.cosine) * pair.inverse_spread * pair.parity;
        }
    }
}

/* Adds the gradients of the outputs to those of the covariance and the Hessian. */
RG_KERNEL void coupling_outputs_vjp(const edge_path *p, const edge_coupling *c,
                                    const coupling_outputs *grad,
                                    real grad_covariance[COUPLED][COUPLED],
                                    real grad_hessian[COUPLED][COUPLED]) {
    for (int j = 0; j < p->order; j++) {
        int b = 2 * j, x = b + 1;
        real per_freedom = R(1) / c->freedoms[j];
        real grad_freedom = -per_freedom * (R(0.5) * grad->amplitude * c->out.amplitude +
                                            grad->distances[j] * c->out.distances[j]);
        grad_covariance[x][x] += grad->distances[j] * per_freedom;
        grad_covariance[b][b] += grad->reaches[j];
        for (int i = 0; i < 2 * p->order; i++) {
            grad_hessian[x][i] += grad_freedom * c->covariance[i][x];
            grad_covariance[i][x] += grad_freedom * c->hessian[x][i];
        }
        for (int first = 0; first < j; first++) {
            int y = 2 * first + 1, number = first + j - 1;
            pair_correlation pair = correlate(c, first, j);
            real grad_sine =
                grad->slope_weights[number] * pair.parity * pair.inverse_spread / pair.cosine;
            real grad_logarithm =
                R(-0.5) * (grad_sine * pair.sine +
                           grad->slope_weights[number] * c->out.slope_weights[number]);
            grad_covariance[y][x] += grad_sine * pair.inverse_spread;
            grad_covariance[x][x] += grad_logarithm / c->covariance[x][x];
            grad_covariance[y][y] += grad_logarithm / c->covariance[y][y];
        }
    }
}

RG_ROUTINE void couple_edges_vjp(const edge_path *p, const edge_coupling *c,
                                 const coupling_outputs *grad, coupling_inputs *grad_in) {
    real grad_logarithm = grad->amplitude * c->out.amplitude;
    for (int j = 0; j <= p->order; j++)
        grad_in->inverse_lengths[j] += grad_logarithm * p->legs[j].length;
    if (p->order == 1) {
        real distance = c->out.distances[0];
        real grad_sum =
            -distance * (grad_logarithm + (grad->distances[0] + grad->reaches[0]) * distance);
        grad_in->inverse_lengths[0] += grad_sum;
        grad_in->inverse_lengths[1] += grad_sum;
        return;
    }
    int size = 2 * p->order;
    real grad_covariance[COUPLED][COUPLED], grad_hessian[COUPLED][COUPLED];
    memset(grad_covariance, 0, sizeof grad_covariance);
    memset(grad_hessian, 0, sizeof grad_hessian);
    coupling_outputs_vjp(p, c, grad, grad_covariance, grad_hessian);
    /* Through the inverse, -C G C, and the determinant in the amplitude. */
    for (int i = 0; i < size; i++) {
        real line[COUPLED];
        for (int column = 0; column < size; column++) {
            line[column] = i == column ? R(0.5) * grad_logarithm : R(0);
            for (int k = 0; k < size; k++)
                line[column] += c->covariance[k][i] * grad_covariance[k][column];
        }
        for (int column = 0; column < size; column++) {
            real grad_entry = R(0);
            for (int k = 0; k < size; k++)
                grad_entry -= line[k] * c->covariance[column][k];
            grad_hessian[i][column] += grad_entry;
            if (i == column && i % 2)
                grad_in->springs[i / 2] += grad_entry;
        }
    }
    fill_hessian_vjp(p, c, grad_hessian, grad_in);
}

#endif
