/* The optional compiled part, as Python sees it. kernels.pyi describes its functions. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "coco_json.h"
#include "png_rows.h"
#include "yolo_text.h"

/* These two take over the new objects that they are given. Any may be NULL, after an error. */
static bool appended(PyObject *list, PyObject *item) {
    bool is_done = item && !PyList_Append(list, item);
    Py_XDECREF(item);
    return is_done;
}

static bool stored(PyObject *dict, PyObject *key, PyObject *value) {
    bool is_done = key && value && !PyDict_SetItem(dict, key, value);
    Py_XDECREF(key);
    Py_XDECREF(value);
    return is_done;
}

static PyObject *bytes_of(Text start, Text end) {
    return PyBytes_FromStringAndSize((const char *)start, end - start);
}

/* For input that is left to Python, unless an error was the cause. */
static PyObject *declined(void) {
    return PyErr_Occurred() ? NULL : Py_BuildValue("");
}

static PyObject *used_values(const uint64_t *counts, size_t values) {
    PyObject *used = PyDict_New();
    for (size_t value = 0; used && value < values; value++)
        if (counts[value] && !stored(used, PyLong_FromSize_t(value), PyLong_FromUnsignedLongLong(counts[value])))
            Py_CLEAR(used);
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

static bool sifted(Text at, Reading *reading, PyObject *parts) {
    PyObject *ids = PyTuple_GetItem(parts, 0), *categories = PyTuple_GetItem(parts, 1);
    PyObject *others = PyTuple_GetItem(parts, 2);
    if (*at != '[') return false;
    do {
        Text start = after_spaces(at + 1);
        if (!(at = after_annotation(start, reading))) return false;
        if (!reading->is_ordinary && !stored(others, PyLong_FromSsize_t(PyList_Size(ids)), bytes_of(start, at)))
            return false;
        if (!appended(ids, PyLong_FromLongLong(reading->id))) return false;
        if (!appended(categories, PyLong_FromLongLong(reading->category))) return false;
    } while (*(at = after_spaces(at)) == ',');
    return *at == ']' && at + 1 == reading->end;
}

static PyObject *sift_annotations(PyObject *module, PyObject *args) {
    PyObject *array; /* bytes, since those end with a NUL */
    int needs_iscrowd, needs_box;
    (void)module;
    if (!PyArg_ParseTuple(args, "Spp", &array, &needs_iscrowd, &needs_box)) return NULL;
    Text text = (Text)PyBytes_AsString(array);
    Reading reading = {.end = text + PyBytes_Size(array), .needs_iscrowd = needs_iscrowd, .needs_box = needs_box};
    PyObject *parts = Py_BuildValue("[][]{}");
    if (parts && sifted(text, &reading, parts)) return parts;
    Py_XDECREF(parts);
    return declined();
}

static bool spliced(Text at, Reading *reading, PyObject *texts, PyObject *parts) {
    Text kept_from = at;
    if (*at != '[') return false;
    do {
        if (!(at = after_annotation(after_spaces(at + 1), reading)) || reading->category < 0) return false;
        PyObject *category = PyLong_FromLongLong(reading->category);
        PyObject *text = category ? Py_XNewRef(PyDict_GetItemWithError(texts, category)) : NULL;
        Py_XDECREF(category);
        if (text) {
            bool is_kept = appended(parts, bytes_of(kept_from, reading->category_start));
            if (!(appended(parts, text) && is_kept)) return false;
            kept_from = reading->category_end;
        } else if (PyErr_Occurred()) {
            return false;
        }
    } while (*(at = after_spaces(at)) == ',');
    return *at == ']' && at + 1 == reading->end && appended(parts, bytes_of(kept_from, reading->end));
}

static PyObject *with_categories(PyObject *module, PyObject *args) {
    PyObject *array, *texts;
    (void)module;
    if (!PyArg_ParseTuple(args, "SO!", &array, &PyDict_Type, &texts)) return NULL;
    Text text = (Text)PyBytes_AsString(array);
    Reading reading = {.end = text + PyBytes_Size(array)};
    PyObject *parts = PyList_New(0), *empty = bytes_of(text, text);
    bool is_done = parts && empty && spliced(text, &reading, texts, parts);
    PyObject *result = is_done ? PyObject_CallMethod(empty, "join", "(O)", parts) : declined();
    Py_XDECREF(parts);
    Py_XDECREF(empty);
    return result;
}

static PyObject *row_letters(PyObject *module, PyObject *args) {
    PyObject *content;
    int takes_boxes, takes_polygons, little_endian = -1;
    (void)module;
    if (!PyArg_ParseTuple(args, "Spp", &content, &takes_boxes, &takes_polygons)) return NULL;
    Text text = (Text)PyBytes_AsString(content);
    Py_ssize_t size = PyBytes_Size(content);
    uint16_t *letters = malloc((size / SHORTEST_ROW + 1) * sizeof *letters);
    if (!letters) return PyErr_NoMemory();
    ptrdiff_t rows = letters_of_rows(text, text + size, takes_boxes * BOXES | takes_polygons * POLYGONS, letters);
    PyObject *result =
        rows < 0 ? declined() : PyUnicode_DecodeUTF16((const char *)letters, 2 * rows, NULL, &little_endian);
    free(letters);
    return result;
}

static PyMethodDef functions[] = {
    {"count_pixels", count_pixels, METH_VARARGS, NULL},
    {"sift_annotations", sift_annotations, METH_VARARGS, NULL},
    {"with_categories", with_categories, METH_VARARGS, NULL},
    {"row_letters", row_letters, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kernels", NULL, 0, functions, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit_kernels(void) {
    return PyModuleDef_Init(&definition);
}
