/* An index that lies beside its shard on a server. It knows the shard by its bytes alone, since
 * nobody knows an object's version before it is uploaded. */
#ifndef STOKER_DATASETS_CONTAINERS_PUBLISHED_INDEX_H
#define STOKER_DATASETS_CONTAINERS_PUBLISHED_INDEX_H

#include "datasets/containers/shard_set.h"

enum { PUBLISHED_SUFFIX_BYTES = 48 };

/* What follows the shard's name. Each choice of columns has its own. */
void published_index_suffix(const shard_set *set, char suffix[PUBLISHED_SUFFIX_BYTES]);
/* The index of an open shard, before any regrouping, in the form to publish. */
stoker_status published_index_make(const shard_set *set, const shard *each, shard_index *published,
                                   stoker_error **error);
/* STOKER_END unless one is there, and fits the shard. */
stoker_status published_index_load(const shard_set *set, const char *url, const storage_info *info,
                                   shard_index *published, stoker_error **error);

#endif
