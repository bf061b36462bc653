/* Remembers where the frames are in long files that had to be read whole to find out. */
#ifndef STOKER_OPERATORS_VIDEO_CONTENTS_CACHE_H
#define STOKER_OPERATORS_VIDEO_CONTENTS_CACHE_H

#include "codecs/video_driver.h"
#include "engine/file_reference.h"

/* For any number of threads. It keeps what comes first until it is full: in a shuffled epoch, no
 * other choice would be found more often. */
typedef struct contents_cache contents_cache;

contents_cache *contents_cache_new(void);
/* Takes NULL too. */
void contents_cache_free(contents_cache *cache);
/* Empty if the cache does not have it. Lasts as long as the cache. */
video_contents contents_cache_find(const contents_cache *cache, const file_reference *place,
                                   stream_choice stream);
void contents_cache_add(contents_cache *cache, const file_reference *place, stream_choice stream,
                        video_contents contents);

#endif
