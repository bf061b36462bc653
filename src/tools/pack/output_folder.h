/* A folder that is filled under a hidden name, and gets its own only when it is complete. */
#ifndef STOKER_TOOLS_PACK_OUTPUT_FOLDER_H
#define STOKER_TOOLS_PACK_OUTPUT_FOLDER_H

#include <stoker/stoker.h>

typedef struct output_folder {
    const char *name; /* As given; borrowed. */
    char *path, *partial;
    bool overwrite;
} output_folder;

/* Refuses a folder that holds anything; or with `overwrite`, anything that packing does not write.
 * Close the folder after a failure too. */
stoker_status output_folder_open(output_folder *folder, const char *name, bool overwrite,
                                 stoker_error **error);
/* Waits until the files are on the disk, and puts the folder in its place. */
stoker_status output_folder_finish(output_folder *folder, stoker_error **error);
/* Removes whatever is under the hidden name. */
void output_folder_close(output_folder *folder);

#endif
