/* Turns the records of bl_next into dicts of NumPy arrays, which in Python would
 * take longer than making the batches. */

#ifndef _WIN32
#include <pthread.h>
#endif

#include "batchloom.h"
#include "python.h"

enum { HANDLE, ADDRESS, SIZE, ROWS, STEPS, UNLABELLED, HEADER }; /* of a record */
enum { MAX_AXES = 64 };                                          /* NumPy's limit */
enum { WIDTH_AXIS = -1, ROWS_AXIS = -2 };                        /* in a key's shape */

/* A forked child must not enter its parent's runtime. Unlike getpid, this needs no system call. */
static int forked;

#ifndef _WIN32
static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(0, 0, note_fork); }
#endif

/* A capsule around the batch's handle is the base of every view, so it dies with the last. */
static void release(object owner) {
    if (!forked) {
        bl_release((uintptr_t)py.PyCapsule_GetPointer(owner, 0));
    }
}

/* Returns the handle of the batch that an array's base holds in this runtime, or 0. */
EXPORT bl_handle bl_python_batch_handle(object owner) {
    int ours = py.PyCapsule_IsValid(owner, 0) && py.PyCapsule_GetDestructor(owner) == (void *)release;
    return ours ? (uintptr_t)py.PyCapsule_GetPointer(owner, 0) : 0;
}

static intptr_t number(object list, intptr_t i) { return py.PyLong_AsLongLong(py.PyList_GetItem(list, i)); }

/* Adds the array of a key, which is a name, a dtype and a shape. */
static int add(object batch, int (*set)(object, object, object), object key, intptr_t rows,
               intptr_t width, char *data, object owner) {
    intptr_t shape[MAX_AXES], axes = py.PyTuple_Size(key) - 2;
    for (intptr_t axis = 0; axis < axes && axis < MAX_AXES; axis++) {
        intptr_t size = py.PyLong_AsLongLong(py.PyTuple_GetItem(key, axis + 2));
        shape[axis] = size == ROWS_AXIS ? rows : size == WIDTH_AXIS ? width : size;
    }
    object array = bl_new_array(py.PyTuple_GetItem(key, 1), axes, shape, data, owner);
    int failed = array == 0 || set(batch, py.PyTuple_GetItem(key, 0), array) < 0;
    py.Py_DecRef(array);
    return failed;
}

/* Takes a list of records, and returns a list of batches. self holds their class,
 * the key of the row numbers, which become an attribute, and the other keys. */
static object view(object self, const object *arguments, intptr_t count) {
    object records = count == 1 ? arguments[0] : py.None;
    intptr_t keys = py.PyTuple_Size(self) - 2, size = HEADER + 2 * keys, length = py.PyList_Size(records);
    object batches = length < 0 ? 0 : py.PyList_New(length / size);
    for (intptr_t at = 0; batches != 0 && at + size <= length; at += size) {
        char *memory = (char *)number(records, at + ADDRESS);
        intptr_t rows = number(records, at + ROWS);
        object owner = py.PyCapsule_New((void *)number(records, at + HANDLE), 0, release);
        object batch = owner ? py.PyObject_CallNoArgs(py.PyTuple_GetItem(self, 0)) : 0;
        int failed = !batch || add(batch, py.PyObject_SetAttr, py.PyTuple_GetItem(self, 1), rows, 0, memory, owner);
        for (intptr_t k = 0, field = at + HEADER; k < keys && !failed; k++, field += 2) {
            failed = add(batch, py.PyDict_SetItem, py.PyTuple_GetItem(self, k + 2), rows,
                         number(records, field + 1), memory + number(records, field), owner);
        }
        py.Py_DecRef(owner);
        py.PyList_SetItem(batches, at / size, batch);
        if (failed) {
            py.Py_DecRef(batches);
            batches = 0;
        }
    }
    return batches;
}

BUILTIN(view)

static void end_lease(object owner) {
    release(owner);
    py.Py_DecRef(py.PyCapsule_GetContext(owner));
}

/* Takes any handle, and what the core reads until its release, and returns their owner.
 * A destructor in Python would swallow a Ctrl-C, and then skip the release. */
static object lease(object self, const object *arguments, intptr_t count) {
    object owner = py.PyCapsule_New((void *)(uintptr_t)py.PyLong_AsLongLong(arguments[0]), 0, end_lease);
    if (owner != 0 && count > 1) {
        py.Py_IncRef(arguments[1]);
        py.PyCapsule_SetContext(owner, arguments[1]);
    }
    return owner;
}

BUILTIN(lease)
