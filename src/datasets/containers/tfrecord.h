/* The framing of TFRecord files, and the field numbers of tf.train.Example. */
#ifndef STOKER_DATASETS_CONTAINERS_TFRECORD_H
#define STOKER_DATASETS_CONTAINERS_TFRECORD_H

#include "datasets/containers/drivers.h"

enum { EXAMPLE_FEATURES = 1, FEATURES_ENTRY = 1, ENTRY_NAME = 1, ENTRY_FEATURE = 2 };
/* A SequenceExample has a feature for each step under a name, after features as an Example's. */
enum { EXAMPLE_SEQUENCES = 2, SEQUENCE_STEP = 1 };
enum { FEATURE_BYTES = 1, FEATURE_FLOATS = 2, FEATURE_INTEGERS = 3, LIST_VALUE = 1 };

/* Ignores the keys. */
extern const writer_driver tfrecord_writer;

#endif
