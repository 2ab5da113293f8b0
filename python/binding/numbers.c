/* Reads the lines of numbers in text files, without making a Python object of each. */
#include "binding.h"

#include <math.h>

enum { MOST_EXACT_DIGITS = 15, MOST_EXACT_POWER = 22 };

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* If the digits and the power of ten are both exact, one operation rounds rightly. Returns where
 * the number ends, or NULL if it is of another kind. */
static const char *read_short_number(const char *at, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool is_negative = *at == '-', has_point = false;
    int64_t whole = 0;
    int digits = 0, power = 0;
    for (at += is_negative; is_digit(*at) || (*at == '.' && !has_point); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        if (++digits > MOST_EXACT_DIGITS)
            return NULL;
        whole = 10 * whole + (*at - '0');
        power -= has_point;
    }
    if (*at == 'e' || *at == 'E') {
        if ((at[1] != '-' && at[1] != '+') || !is_digit(at[2]) || !is_digit(at[3]) ||
            is_digit(at[4]))
            return NULL;
        power += (at[1] == '-' ? -1 : 1) * (10 * (at[2] - '0') + (at[3] - '0'));
        at += 4;
    }
    if (!digits || abs(power) > MOST_EXACT_POWER)
        return NULL;
    double size = power < 0 ? (double)whole / powers[-power] : (double)whole * powers[power];
    *value = is_negative ? -size : size;
    return at;
}

static const char *read_number(const char *at, double *value) {
    const char *end = read_short_number(at, value);
    if (end)
        return end;
    char *rest;
    *value = PyOS_string_to_double(at, &rest, NULL);
    PyErr_Clear();
    return rest == at ? NULL : rest;
}

/* Up to `fields` numbers with slashes between them. All but the first may be left out, as NaN. */
static const char *read_word(const char *at, const char *end, int fields, double *values) {
    at = read_number(at, values);
    for (int k = 1; at && k < fields; k++) {
        values[k] = NAN;
        if (*at == '/' && ++at < end && *at != '/' && !is_space(*at))
            at = read_number(at, values + k);
    }
    return at && (at == end || is_space(*at)) ? at : NULL;
}

/* A line's text, without its first word if that is a keyword. */
static const char *text_of(PyObject *line, bool has_keyword, Py_ssize_t *size) {
    const char *text = PyUnicode_AsUTF8AndSize(line, size);
    for (; text && has_keyword && *size && !is_space(*text); text++)
        --*size;
    return text;
}

static Py_ssize_t count_words(const char *text, Py_ssize_t size) {
    Py_ssize_t words = 0;
    for (Py_ssize_t i = 0; i < size; i++)
        words += !is_space(text[i]) && (!i || is_space(text[i - 1]));
    return words;
}

/* Returns the first line that has something else, or -1. */
static Py_ssize_t read_lines(PyObject *lines, bool has_keyword, int fields, double *values,
                             int32_t *counts) {
    for (Py_ssize_t i = 0, size; i < PyTuple_Size(lines); i++) {
        const char *at = text_of(PyTuple_GetItem(lines, i), has_keyword, &size), *end = at + size;
        for (counts[i] = 0; at < end;) {
            if (is_space(*at)) {
                at++;
                continue;
            }
            at = read_word(at, end, fields, values);
            if (!at)
                return i;
            values += fields;
            counts[i]++;
        }
    }
    return -1;
}

static PyObject *read_numbers(PyObject *module, PyObject *arguments) {
    PyObject *lines;
    unsigned char fields;
    int has_keyword;
    if (!PyArg_ParseTuple(arguments, "O!pb", &PyTuple_Type, &lines, &has_keyword, &fields))
        return NULL;
    Py_ssize_t words = 0;
    for (Py_ssize_t i = 0, size; i < PyTuple_Size(lines); i++) {
        const char *text = text_of(PyTuple_GetItem(lines, i), has_keyword, &size);
        if (!text)
            return NULL;
        words += count_words(text, size);
    }
    if (!fields || words > INT32_MAX)
        return PyErr_Format(PyExc_ValueError, "cannot read %zd words of %d numbers", words, fields);
    rg_array values = {NULL, RG_FLOAT64, 2, {words, fields}};
    rg_array counts = {NULL, RG_INT32, 1, {PyTuple_Size(lines)}};
    PyObject *first = new_array(&values), *second = first ? new_array(&counts) : NULL;
    if (!second) {
        Py_XDECREF(first);
        return NULL;
    }
    Py_ssize_t faulty = read_lines(lines, has_keyword, fields, values.data, counts.data);
    return Py_BuildValue("NNn", first, second, faulty);
}

PyMethodDef number_methods[] = {{"read_numbers", read_numbers, METH_VARARGS}, {NULL}};
