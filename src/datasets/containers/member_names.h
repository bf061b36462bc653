/* What the names of an archive's members mean. */
#ifndef STOKER_DATASETS_CONTAINERS_MEMBER_NAMES_H
#define STOKER_DATASETS_CONTAINERS_MEMBER_NAMES_H

#include "datasets/containers/walk.h"

/* Without a leading "/" or "./". */
const char *member_path(const char *name);
/* False for what is no part of a sample: hidden files, macOS's additions, WebDataset's own
 * __NAME__ members, and names with no extension. */
bool member_split(const char *name, grouping group, span *key, span *extension);
/* "jpg" of "17.jpg", and "npy.gz" of "mask.npy.gz". */
span member_last_extension(span extension);
bool member_is_gzipped(span extension);
/* Whether a member has this extension, in any case. */
bool member_is_named(span extension, span name);
/* Likewise, but for a ".gz" after it. */
bool member_unpacks_to(span extension, span name);
/* Whether an extension of several words starts like a field's name, as "mask.png" does and "2.jpg"
 * does not. */
bool member_names_a_field(span extension);

#endif
