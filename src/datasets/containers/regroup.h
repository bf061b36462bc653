/* An index groups an archive's members as WebDataset does, by the first dot of their names. This
 * finds where that would lose data, as with "cat.1.jpg" and "cat.2.jpg", and groups them again. */
#ifndef STOKER_DATASETS_CONTAINERS_REGROUP_H
#define STOKER_DATASETS_CONTAINERS_REGROUP_H

#include "datasets/containers/shard_set.h"

typedef enum group_verdict {
    VERDICT_SOUND,
    VERDICT_SEVERAL,  /* The members are of several samples, which the last dot tells apart. */
    VERDICT_AMBIGUOUS /* They are all data, of one sample or of several. */
} group_verdict;

typedef struct group_rules {
    const walk_options *fields; /* With `serves`. */
    bool plain_files;           /* Nothing says that these are samples of several members. */
} group_rules;

group_verdict regroup_judge(const group_rules *rules, span parts);
/* The error for a record that is not sound, which says what to write. */
stoker_status regroup_explain(group_verdict verdict, span key, span parts, stoker_status code,
                              stoker_error **error);
/* Rewrites the index in memory, if the rules call for that. */
stoker_status regroup_shard(const group_rules *rules, shard_index *index, stoker_error **error);

#endif
