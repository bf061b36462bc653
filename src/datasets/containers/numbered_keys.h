/* Databases that keep a sample under several keys with one number, as "image-000000001" and
 * "label-000000001", and their count under "num-samples". Those for text recognition do. */
#ifndef STOKER_DATASETS_CONTAINERS_NUMBERED_KEYS_H
#define STOKER_DATASETS_CONTAINERS_NUMBERED_KEYS_H

#include "datasets/containers/shard_set.h"

bool numbered_keys_are_counted(const shard *database);
/* Rewrites the index in memory, so that a record is a number, with a part for each of its keys. */
stoker_status numbered_keys_join(shard_set *set, shard *database, stoker_error **error);

#endif
