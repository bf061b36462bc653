/* Keeps a data set that has splits from being read whole by accident. */
#ifndef STOKER_DATASETS_ANNOTATIONS_SPLITS_H
#define STOKER_DATASETS_ANNOTATIONS_SPLITS_H

#include "base/error.h"

/* Fails if the folder has one such as train2017 beside one such as Validation or test. */
stoker_status splits_refuse_whole(const char *folder, stoker_error **error);

#endif
