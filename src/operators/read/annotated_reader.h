/* What the readers of pictures with objects share. */
#ifndef STOKER_OPERATORS_READ_ANNOTATED_READER_H
#define STOKER_OPERATORS_READ_ANNOTATED_READER_H

#include "operators/read/file_reader.h"

#define ORIENT_PARAMETER                                                                           \
    STOKER_PARAMETER("orient", BOOL,                                                               \
                     "The annotations refer to the upright picture, not to the stored one. Give "  \
                     "decode_image the same."),                                                    \
        .default_json = "true"
#define CHECK_SIZE_PARAMETER                                                                       \
    STOKER_PARAMETER("check_size", BOOL,                                                           \
                     "A picture of another size than the annotations say is a bad sample."),       \
        .default_json = "true"

/* The first outputs of each. */
enum { DATA_OUTPUT, BOXES_OUTPUT, LABELS_OUTPUT, ANNOTATED_OUTPUTS };

/* Declares those. Oriented boxes are four corners each. */
stoker_status annotated_declare(stoker_setup *setup, bool oriented, stoker_error **error);
stoker_status annotated_declare_masks(stoker_setup *setup, stoker_error **error);
stoker_status annotated_declare_keypoints(stoker_setup *setup, int64_t count, stoker_error **error);

/* Gives the height and width of the picture in a file. If `size` has both already, another is a bad
 * sample, and a file that cannot be measured is left to the decoder. */
stoker_status annotated_settle_size(stoker_sample *sample, const stoker_tensor *data, bool orient,
                                    int64_t size[2], stoker_error **error);
/* Gives an output of `count` masks, which are not yet cleared. */
stoker_status annotated_give_masks(stoker_sample *sample, size_t output, int64_t count,
                                   const int64_t size[2], uint8_t **pixels, stoker_error **error);

#endif
