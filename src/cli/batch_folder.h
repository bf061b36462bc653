/* Keeps batches as numbered folders of .npy files, each of which is whole or absent. */
#ifndef STOKER_CLI_BATCH_FOLDER_H
#define STOKER_CLI_BATCH_FOLDER_H

#include "command.h"

#include <stoker/stoker.h>

/* Gives the number after the highest of the batches in `folder`, or 0 if it has none. */
outcome find_next_batch_number(const char *folder, int64_t *number);
/* Removes the batches and nothing else. If one holds anything but .npy files, all stay. */
outcome remove_batches(const char *folder);
outcome write_batch(const char *folder, int64_t number, const stoker_batch *batch);
/* Removes a batch that has just been written. */
outcome take_back_batch(const char *folder, int64_t number);

#endif
