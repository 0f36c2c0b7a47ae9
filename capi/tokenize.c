/* bl_encode as a built-in function of Python's, because a call through ctypes
 * costs several times as much as encoding a sentence. See normalize.c. */

#include <stddef.h>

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
    int (*PyList_SetItem)(void *, intptr_t, void *);
    char *(*PyUnicode_AsUTF8AndSize)(void *, intptr_t *);
} python_api;

static python_api api;

enum { SHORT_TEXT = 4096 };

/* Takes a text and whether to add special tokens, for the tokenizer that the int
 * self names. Returns a list of ids, or None if the general way has to deal with it. */
static void *encode(void *self, void *const *arguments, intptr_t count) {
    int32_t ids[SHORT_TEXT];
    intptr_t size, n = BL_FAILED;
    char *text = count == 2 ? api.PyUnicode_AsUTF8AndSize(arguments[0], &size) : NULL;
    int special = text == NULL ? -1 : api.PyObject_IsTrue(arguments[1]);
    if (special >= 0 && size <= SHORT_TEXT) {
        n = bl_encode(api.PyLong_AsUnsignedLongLong(self), text, size, special, ids, SHORT_TEXT);
    }
    if (n < 0 || n > SHORT_TEXT) {
        api.PyErr_Clear();
        api.Py_IncRef(api.Py_None);
        return api.Py_None;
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

/* Returns the PyMethodDef of encode. */
void *bl_python_encode(const python_api *pointers) {
    enum { METH_FASTCALL = 0x80 };
    static struct {
        const char *name;
        void *(*function)(void *, void *const *, intptr_t);
        int flags;
        const char *doc;
    } definition = {"encode", encode, METH_FASTCALL, NULL};
    api = *pointers;
    return &definition;
}
