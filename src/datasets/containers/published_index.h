/* An index that lies beside its shard on a server. It knows the shard by its bytes alone, since
 * nobody knows an object's version before it is uploaded. */
#ifndef STOKER_DATASETS_CONTAINERS_PUBLISHED_INDEX_H
#define STOKER_DATASETS_CONTAINERS_PUBLISHED_INDEX_H

#include "datasets/containers/shard_set.h"

/* Follows the shard's name. */
#define PUBLISHED_SUFFIX ".stoker." SHARD_INDEX_SUFFIX

/* The index of an open shard, before any regrouping, in the form to publish. */
stoker_status published_index_make(const shard_set *set, const shard *each, shard_index *published,
                                   stoker_error **error);
/* STOKER_END unless one is there, and fits the shard. */
stoker_status published_index_load(const shard_set *set, const char *url, const storage_info *info,
                                   shard_index *published, stoker_error **error);
/* Gives a shard the records of a loaded one, and the checksums that record_verify() needs. */
stoker_status published_index_adopt(shard *each, const char *identity, const shard_index *published,
                                    stoker_error **error);

#endif
