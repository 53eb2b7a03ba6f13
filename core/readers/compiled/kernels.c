/* The optional compiled part, as Python sees it. kernels.pyi describes its functions. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "png_rows.h"

static PyObject *used_values(const uint64_t *counts, size_t values) {
    PyObject *used = PyDict_New();
    for (size_t value = 0; used && value < values; value++) {
        if (!counts[value]) continue;
        PyObject *key = PyLong_FromSize_t(value), *count = PyLong_FromUnsignedLongLong(counts[value]);
        if (!key || !count || PyDict_SetItem(used, key, count)) Py_CLEAR(used);
        Py_XDECREF(key);
        Py_XDECREF(count);
    }
    return used;
}

static PyObject *count_pixels(PyObject *module, PyObject *args) {
    PyObject *lines, *result = NULL;
    const char *above;
    Py_ssize_t above_size;
    int width, depth;
    (void)module;
    if (!PyArg_ParseTuple(args, "Yy#ii", &lines, &above, &above_size, &width, &depth)) return NULL;
    if (width < 1 || depth < 1 || depth > 16 || depth & (depth - 1))
        return PyErr_Format(PyExc_ValueError, "no PNG has a width of %d and a depth of %d", width, depth);
    size_t size = row_size(width, depth), values = unit_values(depth), length = (size_t)PyByteArray_Size(lines);
    if ((size_t)above_size != size || length % (size + 1))
        return PyErr_Format(PyExc_ValueError, "the rows are not of %zu bytes each", size);

    PyObject *pin = PyMemoryView_FromObject(lines); /* no other thread can resize what has a view */
    if (!pin) return NULL;
    const uint8_t *bytes = (const uint8_t *)PyByteArray_AsString(lines);
    uint8_t *row = calloc(MARGIN + size, 1);
    uint64_t *counts = calloc(2 * values, sizeof *counts);
    if (row && counts) {
        bool is_sound;
        memcpy(row + MARGIN, above, size);
        Py_BEGIN_ALLOW_THREADS
        is_sound = count_png_rows(bytes, width, length / (size + 1), depth, row + MARGIN, counts);
        Py_END_ALLOW_THREADS
        result = is_sound ? Py_BuildValue("Ny#", used_values(counts, values), row + MARGIN, above_size)
                          : PyErr_Format(PyExc_ValueError, "a row has an unknown filter");
    } else {
        PyErr_NoMemory();
    }
    free(row);
    free(counts);
    Py_DECREF(pin);
    return result;
}

static PyMethodDef functions[] = {
    {"count_pixels", count_pixels, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kernels", NULL, 0, functions, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit_kernels(void) {
    return PyModuleDef_Init(&definition);
}
