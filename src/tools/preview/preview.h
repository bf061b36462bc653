/* What the parts of a contact sheet share. */
#ifndef STOKER_TOOLS_PREVIEW_PREVIEW_H
#define STOKER_TOOLS_PREVIEW_PREVIEW_H

#include "kernels/picture.h"
#include "loader/batch.h"

enum { RGB = 3 };

typedef struct sheet {
    const plan *plan;
    const stoker_batch *batch;
    const plan_value *field;
    double scale[RGB], offset[RGB]; /* From a picture's values to 0..255. */
    int64_t longest_sound;          /* Along time. It fills a cell, and sets the others' scale. */
} sheet;

/* One of a sample's pictures, where it is drawn. */
typedef struct shown_frame {
    int64_t row, frame;
    int64_t height, width; /* Of the field. */
    picture cell;
} shown_frame;

/* Also true of a CFHW clip, as 3D convolutions take it, whose rows are given as FCHW. */
bool preview_is_picture(const stoker_tensor *tensor);
stoker_tensor preview_row(const sheet *self, const plan_value *value, int64_t row);

static inline uint8_t *preview_pixel(const picture *cell, int64_t y, int64_t x)
{
    return cell->data + y * cell->row_stride + x * RGB;
}

/* ---- preview_levels.c ---- */

/* Sets `scale` and `offset`. */
stoker_status preview_find_levels(sheet *self, stoker_error **error);

/* ---- preview_marks.c ---- */

/* Draws the field's masks, boxes and keypoints over one of its pictures. */
void preview_draw_marks(const sheet *self, const shown_frame *shown);
/* Draws a mask, which has the picture's axes, in a colour for each value but 0. */
void preview_draw_mask(const stoker_tensor *mask, const shown_frame *shown, bool opaque);
/* How many pictures a tensor has, and where one of them starts. */
int64_t preview_frame_count(const stoker_tensor *tensor);
const char *preview_frame(const stoker_tensor *tensor, int64_t frame);

/* ---- preview_sound.c ---- */

/* A waveform (T or CT) or a spectrogram (FT or CFT). */
bool tensor_is_sound(const stoker_tensor *tensor);
void preview_sound_size(const sheet *self, const stoker_tensor *sound, int64_t *height,
                        int64_t *width);
/* `cell` has that size. */
void preview_draw_sound(const stoker_tensor *sound, const picture *cell);

#endif
