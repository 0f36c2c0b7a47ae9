/* The C interface of batchloom.
 *
 * Build the library with: go build -buildmode=c-shared -o libbatchloom.so ./capi
 *
 * Every function may be called from any thread. None may be called in a forked
 * child, which lacks the Go runtime's threads: load another copy of the library.
 */
#ifndef BATCHLOOM_H
#define BATCHLOOM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names an object that the library keeps until bl_release. Handles are never
 * 0 and never reused, so a stale one is always an error. */
typedef uint64_t bl_handle;

/* UTF-8 text that the caller owns. */
typedef struct {
    const char *data;
    intptr_t size;
} bl_text;

/* Runs an operation, such as "corpus.read". Each file beside this header lists
 * the operations of one part of the core, with their arguments.
 *
 * The arguments are a JSON object. An object is passed as its handle, and memory
 * as [address, size in bytes]; it must stay valid until the operation has ended.
 *
 * The reply, to be freed with bl_free, is one of:
 *
 *   {"result": ..., "handles": [the new ones in it, if any]}
 *   {"error": {"kind": "data" | "argument" | "system" | "memory" | "internal",
 *              "message": ..., "path": ..., "line": ..., "errno": ...}}
 *   {"pending": {"task": handle, "done": bytes, "total": bytes}}
 *
 * No call blocks for more than about 50 ms, so that the caller can attend to
 * signals. While an operation is pending, call "task.wait" with {"task": handle}
 * for its next reply. "task.cancel" asks it to stop; wait for it all the same.
 *
 * In a result, a new object is a handle, and an array is
 * {"handle", "address", "size", "dtype"}, valid until its handle is released. */
char *bl_call(char *operation, char *arguments);

/* Frees a reply. */
void bl_free(char *reply);

/* Gives up an object. Objects that were made from it stay valid.
 * Returns 0, or -1 if the handle is stale. */
int bl_release(bl_handle handle);

enum { BL_END = 0, BL_WAIT = -1, BL_FAILED = -2 };

/* Takes the batches that are ready from a cursor (see "loader.start") and writes
 * a record of 6 + 2k integers for each, where k is the number of the loader's keys:
 *
 *   handle, address, size    the batch's block of memory, the caller's until released
 *   rows                     the block starts with this many row numbers, as int64
 *   steps                    1, unless small batches of arrays come as a bundle of so many
 *   unlabelled               1 if the batch has keys of labels, but no label
 *   offset, width            for each key; offsets are bytes, and multiples of 64
 *
 * A key's array has an axis of rows first, unless the key is marked "per_batch". If the
 * cursor is marked "by_lane", "loader.renumber" turns its row numbers into the stream's.
 *
 * capacity counts the integers that records can hold. Returns the number of
 * batches, BL_END after the last, BL_WAIT if none came within 50 ms, or
 * BL_FAILED, and then "cursor.error" gives the cause. */
int bl_next(bl_handle cursor, int64_t *records, int capacity);

enum { BL_UNCHANGED = -1 };

/* Rewrites a short text of code points by a form or a map, for less than bl_call
 * costs (see "normalize.texts"), and stores as much of the result as fits in out.
 * Returns the length of the whole result, BL_UNCHANGED, or BL_FAILED if the text
 * has a surrogate or the handle is stale. */
intptr_t bl_normalize(bl_handle rewriter, int32_t *text, intptr_t length, int32_t *out,
                      intptr_t capacity);

/* Encodes one short text for less than bl_call costs (see "tokenizer.encode"), and
 * stores as many ids as fit in ids. Returns the number of all of them, or BL_FAILED. */
intptr_t bl_encode(bl_handle tokenizer, char *text, intptr_t size, int special_tokens,
                   int32_t *ids, intptr_t capacity);

/* Encodes a few short texts likewise. Returns a block of *size bytes for bl_free, or
 * NULL. It holds n + 1 int64 row bounds and then the int32 ids or, if pad is set, two
 * int64 matrices of n rows: the padded ids and the attention mask. */
char *bl_encode_batch(bl_handle tokenizer, bl_text *texts, intptr_t n, int special_tokens, int pad,
                      intptr_t *size);

#ifdef __cplusplus
}
#endif
#endif
