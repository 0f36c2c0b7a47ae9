/* The pointers of python.h, and the helpers that never enter Go. */

#include <stdlib.h>

#include "arrow.h"
#include "python.h"

struct python py;

#define NAME(result, name, ...) " " #name

/* Returns the names of the functions that bl_python_link wants, in order. */
EXPORT const char *bl_python_names(void) { return PYTHON_FUNCTIONS(NAME); }

EXPORT void bl_python_link(const struct python *pointers) { py = *pointers; }

object bl_new_array(object dtype, int axes, const intptr_t *shape, void *data, object owner) {
    /* Places in NumPy's table, which are part of its ABI. */
    enum { TYPE = 2, NEW_FROM_DESCR = 94, SET_BASE_OBJECT = 282, WRITEABLE = 0x400 };
    void **numpy = py.PyCapsule_GetPointer(py.numpy, NULL);
    object (*create)(object, object, int, const intptr_t *, void *, void *, int, object) = numpy[NEW_FROM_DESCR];
    int (*set_base)(object, object) = numpy[SET_BASE_OBJECT];

    py.Py_IncRef(dtype); /* both functions take over a reference */
    object array = create(numpy[TYPE], dtype, axes, shape, NULL, data, WRITEABLE, NULL);
    if (array != NULL) {
        py.Py_IncRef(owner);
        set_base(array, owner);
    }
    return array;
}

/* Points texts at the UTF-8 of each str in a tuple. Returns n, or the position
 * of the first item that has none, with Python's exception set. */
EXPORT intptr_t bl_python_texts(object tuple, intptr_t n, bl_text *texts) {
    for (intptr_t i = 0; i < n; i++) {
        texts[i].data = py.PyUnicode_AsUTF8AndSize(py.PyTuple_GetItem(tuple, i), &texts[i].size);
        if (texts[i].data == NULL) {
            return i;
        }
    }
    return n;
}

#define DEFINE_CAPSULE(name, Node)                                   \
    static void free_##name(object capsule) {                        \
        struct Node *node = py.PyCapsule_GetPointer(capsule, #name); \
        if (node->release) {                                         \
            node->release(node);                                     \
        }                                                            \
        free(node);                                                  \
    }                                                                \
                                                                     \
    EXPORT object bl_python_##name(struct Node **node) {             \
        *node = calloc(1, sizeof **node);                            \
        return py.PyCapsule_New(*node, #name, free_##name);          \
    }

/* Each returns a capsule of that name around a zeroed struct, and stores its address in *node. */
DEFINE_CAPSULE(arrow_schema, ArrowSchema)
DEFINE_CAPSULE(arrow_array, ArrowArray)
