/* Prints a corpus's batches, using nothing but the header.
 *
 *     cc batches.c -I capi libbatchloom.so && ./a.out corpus.conllu tokenizer/
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "batchloom.h"

/* A real client would use a JSON library; these replies need only one number each. */
static bl_handle number_after(const char *reply, const char *key) {
    return strtoull(strstr(reply, key) + strlen(key), NULL, 10);
}

/* Runs an operation to its end, and returns the handle in its result. */
static bl_handle make(char *operation, const char *format, ...) {
    char arguments[8192];
    va_list values;
    va_start(values, format);
    vsnprintf(arguments, sizeof arguments, format, values);
    va_end(values);

    char *reply = bl_call(operation, arguments);
    while (strncmp(reply, "{\"pending\"", 10) == 0) {
        snprintf(arguments, sizeof arguments, "{\"task\": %" PRIu64 "}", number_after(reply, "\"task\":"));
        bl_free(reply);
        reply = bl_call("task.wait", arguments);
    }
    if (strncmp(reply, "{\"error\"", 8) == 0) {
        fprintf(stderr, "%s\n", reply);
        exit(1);
    }
    bl_handle handle = number_after(reply, "\"handle\":");
    bl_free(reply);
    return handle;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s CORPUS TOKENIZER\n", argv[0]);
        return 2;
    }
    bl_handle corpus = make("corpus.read", "{\"sources\": [{\"path\": \"%s\"}]}", argv[1]);
    bl_handle tokenizer = make("tokenizer.load", "{\"path\": \"%s\"}", argv[2]);
    bl_handle dataset = make("dataset.new", "{\"corpus\": %" PRIu64 ", \"tokenizer\": %" PRIu64 "}", corpus, tokenizer);
    bl_handle loader = make("loader.new", "{\"data\": %" PRIu64 ", \"order\": {\"batch_size\": 4}}", dataset);
    bl_handle cursor = make("loader.start", "{\"loader\": %" PRIu64 "}", loader);
    bl_release(corpus), bl_release(tokenizer), bl_release(dataset), bl_release(loader);

    int64_t record[6 + 2 * 2]; /* room for one batch with input_ids and attention_mask */
    int status;
    while ((status = bl_next(cursor, record, 10)) != BL_END && status != BL_FAILED) {
        if (status == BL_WAIT) {
            continue;
        }
        const int64_t *ids = (const int64_t *)(intptr_t)(record[1] + record[6]);
        for (int64_t cell = 0, width = record[7]; cell < record[3] * width; cell++) {
            printf("%" PRId64 "%c", ids[cell], (cell + 1) % width ? ' ' : '\n');
        }
        bl_release((bl_handle)record[0]);
    }
    /* The second release is of a stale handle, which is an error and nothing worse. */
    return status != BL_END || bl_release(cursor) != 0 || bl_release(cursor) != -1;
}
