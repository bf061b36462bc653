/* The list of the operators that are part of the core. */
#include "operators/builtin.h"

/* clang-format off */
#define EACH_OPERATOR(DO) \
    DO(balance) \
    DO(block_shuffle) \
    DO(cast) \
    DO(center_crop) \
    DO(crop) \
    DO(decode_image) \
    DO(flip) \
    DO(normalize) \
    DO(random_crop) \
    DO(random_resized_crop) \
    DO(read_coco) \
    DO(read_folder) \
    DO(read_glob) \
    DO(read_leveldb) \
    DO(read_list) \
    DO(read_lmdb) \
    DO(read_manifest) \
    DO(read_numpy) \
    DO(read_recordio) \
    DO(read_tfrecord) \
    DO(read_webdataset) \
    DO(reorder) \
    DO(resize) \
    DO(select) \
    DO(split) \
    DO(subset) \
    DO(weighted)
/* clang-format on */

#define DECLARE(name) extern const stoker_operator name##_operator;
#define LIST(name) &name##_operator,

EACH_OPERATOR(DECLARE)
const stoker_operator *const builtin_operators[] = {EACH_OPERATOR(LIST) NULL};
