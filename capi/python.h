/* What the helpers for the Python package need of CPython and NumPy. They reach both
 * through pointers, so that one library serves every version. All hold the GIL. */
#ifndef BATCHLOOM_PYTHON_H
#define BATCHLOOM_PYTHON_H

#include <stdint.h>

typedef struct object *object;

/* Go exports from a Windows library only its own functions, unless C asks. */
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

/* All are in CPython's stable ABI. */
#define PYTHON_FUNCTIONS(F)                                                   \
    F(void, Py_IncRef, object)                                                \
    F(void, Py_DecRef, object)                                                \
    F(void, PyErr_Clear, void)                                                \
    F(object, PyErr_NoMemory, void)                                           \
    F(int, PyObject_IsTrue, object)                                           \
    F(int, PyObject_SetAttr, object, object, object)                          \
    F(object, PyObject_CallNoArgs, object)                                    \
    F(long long, PyLong_AsLongLong, object)                                   \
    F(object, PyLong_FromLong, long)                                          \
    F(intptr_t, PyTuple_Size, object)                                         \
    F(object, PyTuple_GetItem, object, intptr_t)                              \
    F(object, PyList_New, intptr_t)                                           \
    F(intptr_t, PyList_Size, object)                                          \
    F(object, PyList_GetItem, object, intptr_t)                               \
    F(object, PyList_AsTuple, object)                                         \
    F(int, PyList_SetItem, object, intptr_t, object)                          \
    F(int, PyDict_SetItem, object, object, object)                            \
    F(char *, PyUnicode_AsUTF8AndSize, object, intptr_t *)                    \
    F(intptr_t, PyUnicode_GetLength, object)                                  \
    F(int32_t *, PyUnicode_AsUCS4, object, int32_t *, intptr_t, int)          \
    F(object, PyUnicode_FromKindAndData, int, const void *, intptr_t)         \
    F(object, PyCapsule_New, void *, const char *, void (*)(object))          \
    F(int, PyCapsule_IsValid, object, const char *)                           \
    F(void *, PyCapsule_GetPointer, object, const char *)                     \
    F(void *, PyCapsule_GetContext, object)                                   \
    F(int, PyCapsule_SetContext, object, void *)                              \
    F(void *, PyCapsule_GetDestructor, object)                                \
    F(object, PyCFunction_NewEx, void *, object, object)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);

extern struct python {
    object None;
    object numpy; /* the capsule of NumPy's C API */
    PYTHON_FUNCTIONS(DECLARE)
} bl_py;

#define py bl_py

/* Defines bl_python_NAME(self), which makes the C function NAME a built-in function of
 * Python's. Calling one costs a tenth of a call through ctypes. */
#define BUILTIN(name)                                                         \
    EXPORT object bl_python_##name(object self) {                             \
        enum { METH_FASTCALL = 0x80 };                                        \
        static struct {                                                       \
            const char *title;                                                \
            object (*function)(object, const object *, intptr_t);             \
            int flags;                                                        \
            const char *doc;                                                  \
        } definition = {#name, name, METH_FASTCALL, 0};                       \
        return py.PyCFunction_NewEx(&definition, self, 0);                    \
    }

/* Returns a C-contiguous array over data, which keeps owner alive. */
object bl_new_array(object dtype, int axes, const intptr_t *shape, void *data, object owner);

#endif
