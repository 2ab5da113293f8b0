/* Checks the values that describe cameras, in double whatever their precision. */
#include "animate/matrix.h"
#include "backend/check.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "math/vector.h"

/* How far a fixed entry may be from its value, and square pixels from square. */
#define TOLERANCE 1e-5

typedef struct numbers {
    const void *data;
    int64_t count;
    rg_dtype dtype;
} numbers;

RG_KERNEL double number_at(const numbers *n, int64_t i) {
    return rg_read_real(n->data, n->dtype, i);
}

RG_KERNEL bool valid_pose(const numbers *n, int64_t row) {
    double matrix[16];
    bool suits = true;
    for (int k = 0; k < 16; k++) {
        matrix[k] = number_at(n, 16 * row + k);
        suits &= rg_suits_transform(k, matrix[k]);
    }
    return suits && rg_is_invertible(matrix);
}

RG_CHECK(valid_pose, numbers)

RG_KERNEL bool valid_rotation(const numbers *n, int64_t row) {
    double matrix[16] = {0};
    for (int k = 0; k < 9; k++)
        matrix[k + k / 3] = number_at(n, 9 * row + k);
    return rg_is_invertible(matrix);
}

RG_CHECK(valid_rotation, numbers)

RG_KERNEL bool finite_number(const numbers *n, int64_t i) { return is_finite(number_at(n, i)); }

RG_CHECK(finite_number, numbers)

RG_KERNEL bool valid_intrinsic(const numbers *n, int64_t i) {
    return finite_number(n, i) && (i % 4 >= 2 || number_at(n, i) != 0);
}

RG_CHECK(valid_intrinsic, numbers)

RG_KERNEL bool square_pixels(const numbers *n, int64_t row) {
    double fx = number_at(n, 4 * row), fy = number_at(n, 4 * row + 1);
    return fabs(fx - fy) <= TOLERANCE * fx;
}

RG_CHECK(square_pixels, numbers)

RG_KERNEL bool valid_field_of_view(const numbers *n, int64_t i) {
    return number_at(n, i) > 0 && number_at(n, i) < RG_PI;
}

RG_CHECK(valid_field_of_view, numbers)

typedef struct patterned {
    numbers values;
    int width;
    char pattern[16];
} patterned;

RG_KERNEL bool fitting_pattern(const patterned *p, int64_t i) {
    char c = p->pattern[i % p->width];
    double value = number_at(&p->values, i);
    return c == '?' ||
           (c == '+' ? value > 0 : fabs(value - (c == '-' ? -1 : c - '0')) <= TOLERANCE);
}

RG_CHECK(fitting_pattern, patterned)

typedef struct sight {
    numbers eye, target, up;
    double least_sine;
} sight;

enum { SIGHT_FINE, SIGHT_NOT_FINITE, SIGHT_OF_NO_LENGTH, SIGHT_ALONG_UP };

RG_KERNEL vec3 vector_at(const numbers *n, int64_t row) {
    int64_t first = n->count == 3 ? 0 : 3 * row;
    return make3(number_at(n, first), number_at(n, first + 1), number_at(n, first + 2));
}

RG_KERNEL int judge_sight(const sight *s, int64_t row) {
    vec3 line = sub(vector_at(&s->target, row), vector_at(&s->eye, row));
    vec3 up = vector_at(&s->up, row);
    if (!is_finite3(line) || !is_finite3(up))
        return SIGHT_NOT_FINITE;
    polar forward = normalize(line);
    if (forward.length == 0)
        return SIGHT_OF_NO_LENGTH;
    double sine = normalize(cross(forward.unit, normalize(up).unit)).length;
    return sine < s->least_sine ? SIGHT_ALONG_UP : SIGHT_FINE;
}

RG_KERNEL bool valid_sight(const sight *s, int64_t row) {
    return judge_sight(s, row) == SIGHT_FINE;
}

RG_CHECK(valid_sight, sight)

#if RG_HOST
#include "camera/checks.h"

static numbers numbers_of(const rg_array *array) {
    return (numbers){array->data, array->dtype ? rg_element_count(array) : 0, array->dtype};
}

static rg_status refuse_if_found(int64_t bad, const char *name, const char *problem) {
    return bad < 0 ? RG_OK : RG_FAIL(RG_INVALID_ARGUMENT, "%s %s", name, problem);
}

rg_status rg_check_poses(const rg_array *poses, const char *name, rg_arena *arena) {
    numbers n = numbers_of(poses);
    int64_t bad =
        find_not_valid_pose(arena, n.count / 16, &n, name,
                            "must be finite and invertible, with a last row of (0, 0, 0, 1)");
    if (bad < 0)
        return RG_OK;
    rg_array pose = {
        (char *)poses->data + (size_t)bad * 16 * rg_dtype_size(n.dtype), n.dtype, 2, {4, 4}};
    double matrix[16];
    return rg_read_transform(&pose, name, n.dtype, false, matrix);
}

rg_status rg_check_rotations(const rg_array *rotations, rg_arena *arena) {
    const char *problem = "is singular or overflows; it must be invertible";
    numbers n = numbers_of(rotations);
    return refuse_if_found(find_not_valid_rotation(arena, n.count / 9, &n, "rotation", problem),
                           "rotation", problem);
}

rg_status rg_check_finite(const rg_array *array, const char *name, rg_arena *arena) {
    const char *problem = "must be finite";
    numbers n = numbers_of(array);
    return refuse_if_found(find_not_finite_number(arena, n.count, &n, name, problem), name,
                           problem);
}

rg_status rg_check_intrinsics(const rg_array *intrinsics, rg_arena *arena) {
    numbers n = numbers_of(intrinsics);
    int64_t bad = find_not_valid_intrinsic(arena, n.count, &n, "intrinsics",
                                           "must be finite, and have no focal length of 0");
    bool is_zero = bad >= 0 && number_at(&n, bad) == 0;
    return refuse_if_found(bad, "intrinsics",
                           is_zero ? "has a focal length of 0" : "must be finite");
}

rg_status rg_check_square_pixels(const rg_array *intrinsics, rg_arena *arena) {
    numbers n = numbers_of(intrinsics);
    int64_t bad = find_not_square_pixels(arena, n.count / 4, &n, "intrinsics",
                                         "must have one positive focal length to give a lens");
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT,
                   "a lens needs one positive focal length, but intrinsics has %g and %g",
                   number_at(&n, 4 * bad), number_at(&n, 4 * bad + 1));
}

rg_status rg_check_field_of_view(const rg_array *fov_y, rg_arena *arena) {
    const char *problem = "must be between 0 and pi radians";
    numbers n = numbers_of(fov_y);
    int64_t bad = find_not_valid_field_of_view(arena, n.count, &n, "fov_y", problem);
    return bad < 0 ? RG_OK
                   : RG_FAIL(RG_INVALID_ARGUMENT, "fov_y %s, not %g", problem, number_at(&n, bad));
}

rg_status rg_check_pattern(const rg_array *array, const char *pattern, const char *name,
                           const char *problem, rg_arena *arena) {
    patterned p = {numbers_of(array), (int)strlen(pattern)};
    memcpy(p.pattern, pattern, (size_t)p.width);
    return refuse_if_found(find_not_fitting_pattern(arena, p.values.count, &p, name, problem), name,
                           problem);
}

rg_status rg_check_lines_of_sight(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    static const char *const messages[] = {
        [SIGHT_NOT_FINITE] = "eye, target and up must be finite",
        [SIGHT_OF_NO_LENGTH] = "eye and target are the same point",
        [SIGHT_ALONG_UP] = "up is zero or parallel to the line of sight; choose another up"};
    const rg_array *a = call->arrays;
    sight s = {numbers_of(&a[LOOK_EYE]), numbers_of(&a[LOOK_TARGET]), numbers_of(&a[LOOK_UP]),
               16 * (plan->precision == RG_FLOAT64 ? DBL_EPSILON : FLT_EPSILON)};
    int64_t bad = find_not_valid_sight(
        arena, rg_dim(&plan->dims, 'N'), &s, "eye, target and up",
        "must be finite, with the target apart from the eye and up across the line of sight");
    return bad < 0 ? RG_OK : RG_FAIL(RG_INVALID_ARGUMENT, "%s", messages[judge_sight(&s, bad)]);
}
#endif
