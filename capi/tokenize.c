/* bl_encode and bl_encode_batch as built-in functions of Python's, because a call
 * through ctypes costs several times as much as encoding a sentence. Like
 * cpython.c, this reaches CPython through pointers. It enters Go, so a forked
 * child must not use a function that its parent made.
 *
 * In both functions self is the tokenizer's handle, and None means that the
 * general operation has to do the work, or say what is wrong. */

#include <stdlib.h>

#include "batchloom.h"

typedef struct {
    void *Py_None;
    void (*Py_IncRef)(void *);
    void (*Py_DecRef)(void *);
    void (*PyErr_Clear)(void);
    int (*PyObject_IsTrue)(void *);
    unsigned long long (*PyLong_AsUnsignedLongLong)(void *);
    void *(*PyLong_FromLong)(long);
    void *(*PyList_New)(intptr_t);
    intptr_t (*PyList_Size)(void *);
    void *(*PyList_GetItem)(void *, intptr_t);
    int (*PyList_SetItem)(void *, intptr_t, void *);
    char *(*PyUnicode_AsUTF8AndSize)(void *, intptr_t *);
    void *(*PyByteArray_FromStringAndSize)(const void *, intptr_t);
} python_api;

typedef struct {
    const char *name;
    void *(*function)(void *, void *const *, intptr_t);
    int flags;
    const char *doc;
} PyMethodDef;

static python_api api;

/* The limits keep the GIL from being held for more than about a millisecond. */
enum { METH_FASTCALL = 0x80, SHORT_TEXT = 2048, FEW_TEXTS = 512, FEW_BYTES = 1 << 15 };

static void *decline(void) {
    api.PyErr_Clear();
    api.Py_IncRef(api.Py_None);
    return api.Py_None;
}

/* Takes a text and whether to add special tokens. Returns a list of ids. */
static void *encode(void *self, void *const *arguments, intptr_t count) {
    int32_t ids[SHORT_TEXT];
    intptr_t size;
    char *text = count == 2 ? api.PyUnicode_AsUTF8AndSize(arguments[0], &size) : NULL;
    int special = text == NULL ? -1 : api.PyObject_IsTrue(arguments[1]);
    if (special < 0 || size > SHORT_TEXT) {
        return decline();
    }
    intptr_t n = bl_encode(api.PyLong_AsUnsignedLongLong(self), text, size, special, ids, SHORT_TEXT);
    if (n < 0 || n > SHORT_TEXT) {
        return decline();
    }
    void *list = api.PyList_New(n);
    for (intptr_t i = 0; list != NULL && i < n; i++) {
        void *id = api.PyLong_FromLong(ids[i]);
        if (id == NULL) {
            api.Py_DecRef(list);
            return NULL;
        }
        api.PyList_SetItem(list, i, id);
    }
    return list;
}

/* Takes a list of texts, whether to add special tokens, and whether to pad. Returns a bytearray. */
static void *encode_batch(void *self, void *const *arguments, intptr_t count) {
    bl_text texts[FEW_TEXTS];
    int special = count == 3 ? api.PyObject_IsTrue(arguments[1]) : -1;
    int pad = special < 0 ? -1 : api.PyObject_IsTrue(arguments[2]);
    intptr_t n = pad < 0 ? -1 : api.PyList_Size(arguments[0]), size = 0;
    if (n <= 0 || n > FEW_TEXTS) {
        return decline();
    }
    for (intptr_t i = 0; i < n; i++) {
        texts[i].data = api.PyUnicode_AsUTF8AndSize(api.PyList_GetItem(arguments[0], i), &texts[i].size);
        if (texts[i].data == NULL || (size += texts[i].size) > FEW_BYTES) {
            return decline();
        }
    }
    char *block = bl_encode_batch(api.PyLong_AsUnsignedLongLong(self), texts, n, special, pad, &size);
    if (block == NULL) {
        return decline();
    }
    void *result = api.PyByteArray_FromStringAndSize(block, size);
    free(block);
    return result;
}

/* These two return a PyMethodDef. */

void *bl_python_encode(const python_api *pointers) {
    static PyMethodDef definition = {"encode", encode, METH_FASTCALL, NULL};
    api = *pointers;
    return &definition;
}

void *bl_python_encode_batch(const python_api *pointers) {
    static PyMethodDef definition = {"encode_batch", encode_batch, METH_FASTCALL, NULL};
    api = *pointers;
    return &definition;
}
