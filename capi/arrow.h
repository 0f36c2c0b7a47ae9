/* The structs of the Arrow C data interface, as its specification lays them out. */
#include "batchloom.h"

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

/* Makes an export safe to release in a forked child, and has it release `owner`
 * once the array and all its children are released. */
void bl_guard_export(struct ArrowSchema *schema, struct ArrowArray *array, bl_handle owner);
