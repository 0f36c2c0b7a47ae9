/* bl_normalize as a built-in function of Python's, because a call through ctypes
 * costs several times as much as normalizing a sentence. Like cpython.c, this
 * reaches CPython through pointers. It enters Go, so a forked child must not use
 * a function that its parent made. */

#include <stdlib.h>

#include "batchloom.h"

typedef struct {
    void *Py_None;
    void (*Py_IncRef)(void *);
    void *(*PyErr_NoMemory)(void);
    unsigned long long (*PyLong_AsUnsignedLongLong)(void *);
    intptr_t (*PyUnicode_GetLength)(void *);
    int32_t *(*PyUnicode_AsUCS4)(void *, int32_t *, intptr_t, int);
    void *(*PyUnicode_FromKindAndData)(int, const void *, intptr_t);
} python_api;

static python_api api;

/* Returns text rewritten by the object that the int self names, or None if that failed. */
static void *rewrite(void *self, void *text) {
    intptr_t length = api.PyUnicode_GetLength(text);
    if (length < 0) {
        return NULL;
    }
    for (intptr_t capacity = length + length / 2 + 16;;) {
        int32_t *codes = malloc((size_t)(length + capacity) * sizeof *codes);
        if (codes == NULL) {
            return api.PyErr_NoMemory();
        }
        api.PyUnicode_AsUCS4(text, codes, length, 0);
        intptr_t n = bl_normalize(api.PyLong_AsUnsignedLongLong(self), codes, length,
                                  codes + length, capacity);
        void *result = n == BL_UNCHANGED ? text : api.Py_None;
        if (n < 0) {
            api.Py_IncRef(result);
        } else if (n <= capacity) {
            result = api.PyUnicode_FromKindAndData(sizeof *codes, codes + length, n);
        }
        free(codes);
        if (n <= capacity) {
            return result;
        }
        capacity = n;
    }
}

/* Returns the PyMethodDef of rewrite. */
void *bl_python_rewrite(const python_api *pointers) {
    enum { METH_O = 8 };
    static struct {
        const char *name;
        void *(*function)(void *, void *);
        int flags;
        const char *doc;
    } definition = {"rewrite", rewrite, METH_O, NULL};
    api = *pointers;
    return &definition;
}
