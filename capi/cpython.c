/* Helpers that the Python package calls with the GIL held. They reach CPython
 * through function pointers, so that one library serves every Python version.
 * None of them enters Go in a forked child. */

#include <stdlib.h>

#include "arrow.h"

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

static void *(*capsule_pointer)(void *, const char *);

#define DEFINE_CAPSULE(name, Node)                                                   \
    static void free_##name(void *capsule) {                                         \
        struct Node *node = capsule_pointer(capsule, #name);                         \
        if (node->release) {                                                         \
            node->release(node);                                                     \
        }                                                                            \
        free(node);                                                                  \
    }                                                                                \
                                                                                     \
    void *bl_python_##name(struct Node **node,                                       \
                           void *(*PyCapsule_New)(void *, const char *, void (*)(void *)), \
                           void *(*PyCapsule_GetPointer)(void *, const char *)) {    \
        capsule_pointer = PyCapsule_GetPointer;                                      \
        *node = calloc(1, sizeof **node);                                            \
        return PyCapsule_New(*node, #name, free_##name);                             \
    }

/* Each returns a capsule of that name around a zeroed struct, and stores its address in *node. */
DEFINE_CAPSULE(arrow_schema, ArrowSchema)
DEFINE_CAPSULE(arrow_array, ArrowArray)
