/* Helpers that the Python package calls with the GIL held. They reach CPython
 * through function pointers, so that one library serves every Python version.
 * None of them enters Go, so they are safe in a forked child. */

#include <stddef.h>

#include "batchloom.h"

/* Points texts at the UTF-8 of each str in a tuple. Returns n, or the position
 * of the first item that has none, with Python's exception set. */
intptr_t bl_python_texts(void *tuple, intptr_t n, bl_text *texts,
                         void *(*PyTuple_GetItem)(void *, intptr_t),
                         const char *(*PyUnicode_AsUTF8AndSize)(void *, intptr_t *)) {
    for (intptr_t i = 0; i < n; i++) {
        texts[i].data = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(tuple, i), &texts[i].size);
        if (texts[i].data == NULL) {
            return i;
        }
    }
    return n;
}
