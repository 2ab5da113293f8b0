/* A stage that makes each row of its result a weighted sum of rows of values, of any width. */
#ifndef RG_MESH_STENCIL_H
#define RG_MESH_STENCIL_H

#include "backend/items.h"

/* Term t takes the row index[t], if that is not -1, times weights[t]. Without weights, each row has
 * one term, which it copies. Otherwise `starts` says where each row's terms begin; or with
 * `faces`, a row's index is a face, and its terms are the corners. */
enum { STENCIL_VALUES, STENCIL_INDEX, STENCIL_RESULT, STENCIL_WEIGHTS, STENCIL_STARTS };
enum { STENCIL_FACES = STENCIL_STARTS + 1 };

#if RG_HOST
rg_procedure rg_apply_stencil;

/* The transpose of one without weights: adds each of the result's rows to its row of the values. */
rg_procedure rg_add_by_index;

/* A stencil without weights, where few of the rows are copied, and each a few times. Its VJP sorts
 * the copies, and so needs no memory for the other rows. It skips a result without rows. */
rg_procedure rg_copy_few_rows;
#endif

#endif
