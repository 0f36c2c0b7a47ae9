/* bl_normalize as a built-in function of Python's, because a call through ctypes
 * costs several times as much as normalizing a sentence. It enters Go, so a forked
 * child must not use one that its parent made. */

#include <stdlib.h>

#include "batchloom.h"
#include "python.h"

/* Returns a text rewritten by the object that the int self names, or None if that failed. */
static object rewrite(object self, const object *arguments, intptr_t count) {
    object text = count == 1 ? arguments[0] : py.None;
    intptr_t length = py.PyUnicode_GetLength(text);
    if (length < 0) {
        return NULL;
    }
    for (intptr_t capacity = length + length / 2 + 16;;) {
        int32_t *codes = malloc((size_t)(length + capacity) * sizeof *codes);
        if (codes == NULL) {
            return py.PyErr_NoMemory();
        }
        py.PyUnicode_AsUCS4(text, codes, length, 0);
        intptr_t n = bl_normalize(py.PyLong_AsLongLong(self), codes, length,
                                  codes + length, capacity);
        object result = n == BL_UNCHANGED ? text : py.None;
        if (n < 0) {
            py.Py_IncRef(result);
        } else if (n <= capacity) {
            result = py.PyUnicode_FromKindAndData(sizeof *codes, codes + length, n);
        }
        free(codes);
        if (n <= capacity) {
            return result;
        }
        capacity = n;
    }
}

BUILTIN(rewrite)
