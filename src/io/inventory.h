/* Lists the files in a folder of the cache, to measure it or to make room in it. */
#ifndef STOKER_IO_INVENTORY_H
#define STOKER_IO_INVENTORY_H

#include "base/text.h"

typedef struct listed_file {
    int64_t used_at, bytes;
    size_t name; /* An offset among the names. */
} listed_file;

typedef struct inventory {
    int folder;     /* Or -1. A folder that has not been made yet is empty. */
    bool is_sparse; /* Set it to count the room that files take, and not their lengths. */
    buffer files, names;
    size_t count;
    int64_t bytes;
} inventory;

/* Those that give an int give 0 or an errno value. Free an inventory after a failure too. */

/* Lists nothing yet. */
int inventory_start(inventory *all, const char *folder);
/* Adds the regular files of a subfolder, or of ".". `extension` may be NULL. */
int inventory_add(inventory *all, const char *subfolder, const char *extension);
/* Starts, and adds every file that is directly in the folder. */
int inventory_take(inventory *all, const char *folder);
/* The `count` files, the one that was changed longest ago first. */
const listed_file *inventory_by_age(inventory *all);
/* As "./NAME" or "SUBFOLDER/NAME". */
const char *inventory_name(const inventory *all, const listed_file *file);
/* Takes its bytes off the sum, but leaves it in the list. */
int inventory_remove(inventory *all, const listed_file *file);
int inventory_remove_all(inventory *all);
void inventory_free(inventory *all);

/* For a folder of the cache that has no subfolders, by its name. The first adds to `*bytes`. */
stoker_status cache_measure(const char *name, int64_t *bytes, stoker_error **error);
stoker_status cache_empty(const char *name, stoker_error **error);

#endif
