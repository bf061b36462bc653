/* `stoker preview` draws a contact sheet of a pipeline's first pictures, clips or sounds. */
#include "files.h"
#include "job.h"
#include "print.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_COUNT = 16 };

static int32_t square_columns(int64_t cells)
{
    int64_t columns = 1;
    while (columns * columns < cells)
        columns++;
    return (int32_t)columns;
}

/* Film strips are wide, and go one below the other. */
static bool shows_clips(const stoker_batch *batch, const char *field)
{
    for (size_t i = 0; i < stoker_batch_field_count(batch); i++) {
        const char *name = stoker_batch_field_name(batch, i);
        const stoker_tensor *tensor = stoker_batch_dense(batch, name);
        const char *layout = (tensor ? tensor : stoker_batch_ragged(batch, name, 0))->layout;
        if ((!field || strcmp(name, field) == 0) &&
            (strstr(layout, "FHW") || strstr(layout, "FCHW")))
            return true;
    }
    return false;
}

static void print_label(const stoker_loader *loader, const stoker_batch *batch, int64_t row)
{
    const stoker_tensor *labels = stoker_batch_dense(batch, "label");
    if (!labels || labels->dtype != STOKER_INT64 || labels->rank != 1)
        return;
    int64_t label = ((const int64_t *)labels->data)[row];
    const char *name = label >= 0 ? stoker_loader_class_name(loader, label) : NULL;
    printf("  label %" PRId64, label);
    if (name) {
        fputs(" (", stdout);
        print_text(stdout, name);
        putchar(')');
    }
}

static outcome print_cells(const stoker_loader *loader, const stoker_batch *batch, int32_t columns)
{
    const int64_t *indices = stoker_batch_dense(batch, "index")->data;
    for (int64_t cell = 0; cell < stoker_batch_row_count(batch); cell++) {
        char *key;
        stoker_error *error = NULL;
        if (stoker_loader_key(loader, indices[cell], &key, &error))
            return fail_with(error);
        printf("row %" PRId64 ", column %" PRId64 ": ", cell / columns + 1, cell % columns + 1);
        print_text(stdout, key);
        print_label(loader, batch, cell);
        puts(row_is_valid(batch, cell) ? "" : "  filler");
        stoker_free(key);
    }
    return SUCCESS;
}

static outcome write_sheet(const stoker_loader *loader, const stoker_batch *batch,
                           const arguments *given)
{
    int64_t cells = stoker_batch_row_count(batch);
    int32_t columns = (int32_t)given->columns;
    if (!columns)
        columns = shows_clips(batch, given->field) ? 1 : square_columns(cells);
    if (columns > cells)
        columns = (int32_t)cells;
    void *png;
    size_t bytes;
    stoker_error *error = NULL;
    if (stoker_loader_preview(loader, batch, given->field, columns, &png, &bytes, &error))
        return fail_with(error);
    outcome result = replace_file(given->output, png, bytes);
    stoker_free(png);
    if (result || (result = print_cells(loader, batch, columns)))
        return result;
    fflush(stdout);
    note("wrote %" PRId64 " %s to %s", cells, plural(cells, "picture", "pictures"), given->output);
    return SUCCESS;
}

static outcome preview(const arguments *given)
{
    arguments one_batch = *given;
    one_batch.prefetch = 1;
    if (given->count)
        one_batch.batch_size = given->count;
    else if (!given->batch_size)
        one_batch.batch_size = DEFAULT_COUNT;

    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    outcome result = open_loader_to_inspect(&one_batch, &loader);
    if (!result)
        result = next_batch(loader, &batch);
    if (!result)
        result = batch ? write_sheet(loader, batch, given) : fail(FAILURE, NO_GOOD_SAMPLE);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    return result;
}

static const option options[] = {
    {"output", "PNG", "the file to write", STORES(TEXT, output), .letter = 'o', .required = true},
    {"count", "N", "how many pictures (default 16, or --batch-size)", STORES_COUNT(count),
     .letter = 'n'},
    {"field", "NAME", "what to show (default: a clip, picture or sound)", STORES(TEXT, field)},
    {"columns", "N", "cells in a row (default: about square; clips 1)", STORES_COUNT(columns)},
    {0},
};

const command preview_command = {
    .name = "preview",
    .summary = "draw a contact sheet of what the model will see",
    .usage = "PIPELINE --output PNG [OPTIONS]",
    .details = "Draws an epoch's first pictures, with normalisation undone, and prints which\n"
               "sample and class is in each cell. Masks, boxes and keypoints are drawn over\n"
               "their picture. A clip is a film strip, and a sound a waveform or spectrogram.\n"
               "\n"
               "A box and its mask share a colour. A strip has up to 8 frames and a sound up\n"
               "to 4 channels, and a spectrogram is in decibels if no value is negative.\n",
    .examples = "  stoker preview imagenet-train photos/ --output sheet.png\n"
                "  stoker preview train.json -o sheet.png --count 40 --columns 8 --epoch 1\n",
    .options = options,
    .takes_pipeline = true,
    .run = preview,
};
