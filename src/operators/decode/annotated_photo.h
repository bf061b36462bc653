/* Keeps annotations on a photo that its EXIF data turns. */
#ifndef STOKER_OPERATORS_DECODE_ANNOTATED_PHOTO_H
#define STOKER_OPERATORS_DECODE_ANNOTATED_PHOTO_H

#include "codecs/image.h"
#include "pipeline/companions.h"

/* What a step of decode_image knows of the other side. It decodes either a mask or a photo. */
typedef struct annotated_photo {
    const char *mask; /* The field that it writes, if input 1 is the file of that mask's photo. */
    bool photo_turns; /* The photo's decoder has `orient`. */
    bool upright;     /* The user says that annotations are for the upright photo. */
    bool as_stored;   /* The reader says that they are for the stored one. */
    size_t count;     /* A photo's annotations, which are the inputs from 1 on. */
    const stoker_binding *annotations[MOST_COMPANIONS];
} annotated_photo;

/* Declares further inputs, once the step has declared its output. */
stoker_status annotated_photo_declare(annotated_photo *self, stoker_setup *setup, bool indices,
                                      stoker_error **error);
/* Makes the job of a mask turn it as its photo is turned. Fails for annotations that would not fit
 * the upright photo, or of which that cannot be told. */
stoker_status annotated_photo_align(const annotated_photo *self, stoker_sample *sample,
                                    image_job *job, stoker_error **error);

#endif
