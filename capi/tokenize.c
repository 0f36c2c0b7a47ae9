/* bl_encode and bl_encode_batch as built-in functions of Python's, because a call
 * through ctypes costs several times as much as encoding a sentence. They enter Go,
 * so a forked child must not use those that its parent made.
 *
 * self is the tokenizer's handle. None means that the general operation has to do
 * the work, or say what is wrong. */

#include <stdlib.h>

#include "batchloom.h"
#include "python.h"

/* The limits keep the GIL from being held for more than about a millisecond. */
enum { SHORT_TEXT = 2048, FEW_TEXTS = 512, FEW_BYTES = 1 << 15 };

static object decline(void) {
    py.PyErr_Clear();
    py.Py_IncRef(py.None);
    return py.None;
}

/* Takes a text and whether to add special tokens. Returns a list of ids. */
static object encode(object self, const object *arguments, intptr_t count) {
    int32_t ids[SHORT_TEXT];
    intptr_t size;
    char *text = count == 2 ? py.PyUnicode_AsUTF8AndSize(arguments[0], &size) : NULL;
    int special = text == NULL ? -1 : py.PyObject_IsTrue(arguments[1]);
    if (special < 0 || size > SHORT_TEXT) {
        return decline();
    }
    intptr_t n = bl_encode(py.PyLong_AsLongLong(self), text, size, special, ids, SHORT_TEXT);
    if (n < 0 || n > SHORT_TEXT) {
        return decline();
    }
    object list = py.PyList_New(n);
    for (intptr_t i = 0; list != NULL && i < n; i++) {
        object id = py.PyLong_FromLong(ids[i]);
        if (id == NULL) {
            py.Py_DecRef(list);
            return NULL;
        }
        py.PyList_SetItem(list, i, id);
    }
    return list;
}

static void free_block(object owner) { free(py.PyCapsule_GetPointer(owner, NULL)); }

/* Returns what bl_encode_batch does for a tuple of texts, or NULL if they are too many or too long. */
static char *encode_tuple(object self, object tuple, int special, int pad, intptr_t *size) {
    bl_text texts[FEW_TEXTS];
    intptr_t n = py.PyTuple_Size(tuple), bytes = 0;
    if (n <= 0 || n > FEW_TEXTS) {
        return NULL;
    }
    for (intptr_t i = 0; i < n; i++) {
        texts[i].data = py.PyUnicode_AsUTF8AndSize(py.PyTuple_GetItem(tuple, i), &texts[i].size);
        if (texts[i].data == NULL || (bytes += texts[i].size) > FEW_BYTES) {
            return NULL;
        }
    }
    return bl_encode_batch(py.PyLong_AsLongLong(self), texts, n, special, pad, size);
}

/* Takes a list of texts, whether to add special tokens, whether to pad, and the dtypes of the
 * results. Returns a list of two arrays: the bounds and the ids, or the padded ids and the mask. */
static object encode_batch(object self, const object *arguments, intptr_t count) {
    int special = count == 5 ? py.PyObject_IsTrue(arguments[1]) : -1;
    int pad = special < 0 ? -1 : py.PyObject_IsTrue(arguments[2]);
    intptr_t n = pad < 0 ? -1 : py.PyList_Size(arguments[0]), size = 0;
    /* Without a GIL, another thread can take a text out of the list and free it. A tuple keeps them. */
    object tuple = n <= 0 || n > FEW_TEXTS ? NULL : py.PyList_AsTuple(arguments[0]);
    if (tuple == NULL) {
        return decline();
    }
    n = py.PyTuple_Size(tuple);
    char *block = encode_tuple(self, tuple, special, pad, &size);
    py.Py_DecRef(tuple);
    object owner = block ? py.PyCapsule_New(block, NULL, free_block) : NULL;
    if (owner == NULL) {
        free(block);
        return decline();
    }
    intptr_t second = pad ? size / 2 : 8 * (n + 1), width = second / 8 / n;
    intptr_t shapes[2][2] = {{pad ? n : n + 1, width}, {pad ? n : (size - second) / 4, width}};
    object arrays = py.PyList_New(2);
    for (int i = 0; arrays != NULL && i < 2; i++) {
        object array = bl_new_array(arguments[3 + i], 1 + pad, shapes[i], block + i * second, owner);
        if (py.PyList_SetItem(arrays, i, array), array == NULL) {
            py.Py_DecRef(arrays);
            arrays = NULL;
        }
    }
    py.Py_DecRef(owner);
    return arrays;
}

BUILTIN(encode)
BUILTIN(encode_batch)
