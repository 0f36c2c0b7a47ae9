/* Arrow's release callbacks are Go code, which a forked child must not enter.
 * Each node of an export is given a callback in C that checks the process first. */

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "arrow.h"

/* What the nodes of one tree share. A consumer may release them in any order. */
struct tree {
    atomic_int nodes;
    int pid;
    bl_handle owner;
};

static struct tree *new_tree(bl_handle owner) {
    struct tree *tree = malloc(sizeof *tree);
    *tree = (struct tree){0, getpid(), owner};
    return tree;
}

static void leave(struct tree *tree) {
    if (atomic_fetch_sub(&tree->nodes, 1) == 1) {
        if (tree->owner) {
            bl_release(tree->owner);
        }
        free(tree);
    }
}

#define DEFINE_GUARD(Node)                                            \
    struct guarded_##Node {                                           \
        void (*release)(struct Node *);                               \
        void *private_data;                                           \
        struct tree *tree;                                            \
    };                                                                \
                                                                      \
    static void release_##Node(struct Node *node) {                   \
        struct guarded_##Node inner = *(struct guarded_##Node *)node->private_data; \
        free(node->private_data);                                     \
        if (inner.tree->pid == getpid()) {                            \
            node->release = inner.release;                            \
            node->private_data = inner.private_data;                  \
            node->release(node);                                      \
            leave(inner.tree);                                        \
        }                                                             \
        node->release = NULL;                                         \
    }                                                                 \
                                                                      \
    static void guard_##Node(struct Node *node, struct tree *tree) {  \
        struct guarded_##Node *inner = malloc(sizeof *inner);         \
        *inner = (struct guarded_##Node){node->release, node->private_data, tree}; \
        node->release = release_##Node;                               \
        node->private_data = inner;                                   \
        tree->nodes++;                                                \
        for (int64_t i = 0; i < node->n_children; i++) {              \
            guard_##Node(node->children[i], tree);                    \
        }                                                             \
    }

DEFINE_GUARD(ArrowSchema)
DEFINE_GUARD(ArrowArray)

void bl_guard_export(struct ArrowSchema *schema, struct ArrowArray *array, bl_handle owner) {
    guard_ArrowSchema(schema, new_tree(0));
    guard_ArrowArray(array, new_tree(owner));
}
