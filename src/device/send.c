/* Sends a finished batch to its device: one copy, and then the kernels. Copies have a stream of
 * their own, so that they run beside the kernels of the batch before.
 *
 * The batch's device memory starts with the image of its pinned memory, where the fields that the
 * CPU made simply stay. After that come the fields that kernels make. */
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "device/check.h"
#include "kernels/parts.h"

/* In device_kernel, those that make sources come first, and those that make pictures next. */
enum { DECODING_LAUNCHES = DEVICE_RESAMPLE, ROUND_LAUNCHES = DEVICE_EDIT - DEVICE_RESAMPLE + 1 };

typedef struct launch {
    struct launch *next;
    device_kernel kernel;
    uint32_t parts;
    size_t count, record_bytes;
    device_offset offset;
    void *records; /* In pinned memory. */
} launch;

typedef struct sending {
    device_batch *batch;
    batch_field *fields;
    size_t field_count;
    int64_t rows;
    device_work *work;
    launch *first, **last; /* Those that decode, those of each round, and then the mixes. */
    size_t rounds;         /* The most passes that any picture takes. */
    size_t memory_bytes, scratch_bytes, kernel_bytes;
} sending;

/* ---- Room for the records, which fixes the size of the copy ---- */

static stoker_status add_launch(sending *self, device_kernel kernel, size_t count,
                                stoker_error **error)
{
    launch *added = arena_zeroed(&self->work->memory, sizeof *added);
    if (!added)
        return FAIL_MEMORY(error);
    added->kernel = kernel;
    added->record_bytes = kernel == DEVICE_MIX      ? sizeof(device_mix)
                          : kernel == DEVICE_DECODE ? sizeof(device_jpeg)
                          : kernel == DEVICE_FRAME  ? sizeof(device_frame)
                                                    : sizeof(device_pass);
    if (count)
        added->records =
            staging_take(&self->work->pinned, count * added->record_bytes, &added->offset);
    *self->last = added;
    self->last = &added->next;
    return staging_check(&self->work->pinned, error);
}

/* Adds up the records that a sample's pictures need for their sources, and for one round. */
static void count_sample(const pass_list *list, size_t round, size_t counts[DEVICE_KERNELS])
{
    for (; list; list = pass_list_next(list)) {
        counts[DEVICE_DECODE] += list->source == SOURCE_JPEG;
        counts[DEVICE_FRAME] += list->source == SOURCE_YUV;
        if (round < list->count)
            counts[pass_kernel(&list->passes[round])]++;
    }
}

/* Round n has pass n of every picture: a launch for each kernel that they need. Before the first
 * come those that make sources, of which DEVICE_COLOUR gets the records of DEVICE_DECODE. */
static stoker_status plan_launches(sending *self, stoker_error **error)
{
    for (;; self->rounds++) {
        size_t counts[DEVICE_KERNELS] = {0};
        for (const device_rows *rows = self->work->first; rows; rows = rows->next) {
            for (int64_t row = 0; row < self->rows; row++)
                count_sample(passes_of(self->fields, rows, row), self->rounds, counts);
        }
        for (device_kernel kernel = 0; !self->rounds && kernel < DEVICE_RESAMPLE; kernel++)
            TRY(add_launch(self, kernel, counts[kernel], error));
        if (!counts[DEVICE_RESAMPLE] && !counts[DEVICE_WARP] && !counts[DEVICE_EDIT])
            break;
        for (device_kernel kernel = DEVICE_RESAMPLE; kernel <= DEVICE_EDIT; kernel++)
            TRY(add_launch(self, kernel, counts[kernel], error));
    }
    for (const device_rows *rows = self->work->first; rows; rows = rows->next) {
        if (rows->mixed)
            TRY(add_launch(self, DEVICE_MIX, self->rows, error));
    }
    return STOKER_OK;
}

/* ---- The records ---- */

static device_offset take_room(size_t *used, size_t bytes)
{
    size_t start = *used;
    *used = size_round_up(size_add(start, bytes), DEVICE_ALIGNMENT);
    return start;
}

static launch *launch_after(launch *each, size_t count)
{
    while (count--)
        each = each->next;
    return each;
}

static void write_jpeg(sending *self, device_jpeg *jpeg, device_offset scratch)
{
    launch *runs = self->first, *colours = runs->next;
    jpeg->samples += scratch;
    jpeg->target += scratch;
    runs->parts = (uint32_t)maximum(runs->parts, divide_up(jpeg->run_count, BLOCK_THREADS));
    ((device_jpeg *)runs->records)[runs->count++] = *jpeg;
    *colours = (launch){colours->next,      DEVICE_COLOUR, COLOUR_PARTS, runs->count,
                        runs->record_bytes, runs->offset,  NULL};
}

static void write_frame(sending *self, device_frame *frame, device_offset scratch)
{
    launch *frames = launch_after(self->first, DEVICE_FRAME);
    frame->target += scratch;
    frames->parts = COLOUR_PARTS;
    ((device_frame *)frames->records)[frames->count++] = *frame;
}

/* Leaves the final offsets in the list too. */
static void write_passes(sending *self, pass_list *list, device_offset target)
{
    device_offset scratch = take_room(&self->scratch_bytes, list->scratch_bytes);
    if (list->source == SOURCE_JPEG)
        write_jpeg(self, &list->jpeg, scratch);
    else if (list->source == SOURCE_YUV)
        write_frame(self, &list->frame, scratch);
    launch *round = launch_after(self->first, DECODING_LAUNCHES);
    for (size_t i = 0; i < list->count; i++, round = launch_after(round, ROUND_LAUNCHES)) {
        device_pass *pass = &list->passes[i];
        pass->source += pass->source & IN_SCRATCH ? scratch : 0;
        pass->target = i + 1 < list->count ? pass->target + scratch : target;
        launch *chosen = launch_after(round, pass_kernel(pass) - DEVICE_RESAMPLE);
        int64_t tiles = divide_up(pass->width, TILE_COLUMNS) * divide_up(pass->height, TILE_ROWS);
        chosen->parts = (uint32_t)maximum(chosen->parts, tiles);
        ((device_pass *)chosen->records)[chosen->count++] = *pass;
    }
    self->kernel_bytes += list->moved_bytes;
}

static void write_sample(sending *self, const device_rows *rows, int64_t row)
{
    device_offset target = row_offset(rows, row);
    for (pass_list *list = passes_of(self->fields, rows, row); list; list = pass_list_next(list)) {
        const device_pass *last = &list->passes[list->count - 1];
        write_passes(self, list, target);
        target += (size_t)last->height * last->width * last->channels * last->element_bytes;
    }
}

static void write_mixes(sending *self, const device_rows *rows, launch *chosen)
{
    const stoker_tensor *all = &rows->tensor;
    const stoker_patch *patch = &rows->mix.patch;
    device_mix mix = {.values = (uint32_t)(stoker_tensor_count(all) / all->shape[0]),
                      .own_weight = (float)rows->mix.weight,
                      .partner_weight = (float)(1 - rows->mix.weight),
                      .dtype = all->dtype,
                      .blends = rows->mix.weight != 1};
    if (patch->height && patch->width) {
        mix.pixel_values = (uint32_t)(channels_of(all) / planes_of(all));
        mix.height = (uint32_t)all->shape[tensor_axis(all, 'H')];
        mix.width = (uint32_t)all->shape[tensor_axis(all, 'W')];
        mix.top = (uint32_t)patch->top;
        mix.left = (uint32_t)patch->left;
        mix.patch_height = (uint32_t)patch->height;
        mix.patch_width = (uint32_t)patch->width;
    }
    chosen->parts = (uint32_t)divide_up(mix.values, MIX_BLOCK_VALUES);
    for (int64_t row = 0; row < all->shape[0]; row++) {
        mix.own = row_offset(rows->mixed, row);
        mix.partner = row_offset(rows->mixed, rows->mix.partners[row]);
        mix.target = row_offset(rows, row);
        ((device_mix *)chosen->records)[chosen->count++] = mix;
    }
    self->kernel_bytes += tensor_bytes(all) * (mix.blends ? 3 : 2);
}

static void write_records(sending *self)
{
    launch *mixing = launch_after(self->first, DECODING_LAUNCHES + self->rounds * ROUND_LAUNCHES);
    self->memory_bytes = staging_bytes(&self->work->pinned);
    for (device_rows *rows = self->work->first; rows; rows = rows->next) {
        size_t bytes = tensor_bytes(&rows->tensor);
        if (rows->passes_field >= 0 || rows->mixed)
            rows->offset = rows->field >= 0 ? take_room(&self->memory_bytes, bytes)
                                            : IN_SCRATCH | take_room(&self->scratch_bytes, bytes);
        for (int64_t row = 0; row < self->rows; row++)
            write_sample(self, rows, row);
        if (rows->mixed) {
            write_mixes(self, rows, mixing);
            mixing = mixing->next;
        }
    }
}

/* ---- The stream ---- */

static stoker_status queue_work(const sending *self, device_arguments arguments, submission *timed,
                                stoker_error **error)
{
    device_batch *own = self->batch;
    const device_driver *driver = own->buffers->driver;
    device_context *context = own->buffers->context;
    void *stream = driver->own_stream(context), *uploads = driver->upload_stream(context);
    TRY(driver->record(context, uploads, &timed->events[BEFORE_COPY], error));
    for (const staging_chunk *chunk = self->work->pinned.latest; chunk; chunk = chunk->earlier) {
        TRY(driver->upload(context, arguments.batch + chunk->start, chunk->memory->address,
                           chunk->used, error));
        timed->copies++;
        timed->copied_bytes += chunk->used;
    }
    TRY(driver->record(context, uploads, &timed->events[AFTER_COPY], error));
    TRY(driver->follow(context, stream, timed->events[AFTER_COPY], error));
    TRY(driver->record(context, stream, &timed->events[BEFORE_KERNELS], error));
    for (const launch *each = self->first; each; each = each->next) {
        for (size_t done = 0; done < each->count; done += MOST_RECORDS_A_LAUNCH) {
            int64_t count = minimum((int64_t)(each->count - done), MOST_RECORDS_A_LAUNCH);
            arguments.records = each->offset + done * each->record_bytes;
            TRY(driver->launch(context, each->kernel, each->parts, (uint32_t)count, &arguments,
                               error));
            timed->launches++;
        }
    }
    timed->kernel_bytes = self->kernel_bytes;
    TRY(driver->record(context, stream, &timed->events[AFTER_KERNELS], error));
    return driver->record(context, stream, &own->ready, error);
}

static stoker_status submit(const sending *self, uint8_t *scratch, stoker_error **error)
{
    device_batch *own = self->batch;
    submission *timed = calloc(1, sizeof *timed);
    if (!timed)
        return FAIL_MEMORY(error);
    pthread_mutex_lock(&own->buffers->stream_lock);
    stoker_status status =
        queue_work(self, (device_arguments){own->memory->address, scratch, 0}, timed, error);
    loader_device_retire(own->owner);
    submission **link = &own->owner->submissions;
    while (*link)
        link = &(*link)->next;
    if (status == STOKER_OK)
        *link = timed;
    else
        submission_free(own->buffers, timed);
    pthread_mutex_unlock(&own->buffers->stream_lock);
    return status;
}

static void point_at(const device_batch *own, stoker_tensor *tensor, device_offset offset)
{
    tensor->data = own->memory->address + offset;
    tensor->device = STOKER_DEVICE_CUDA;
    tensor->device_index = own->buffers->index;
    tensor->stream = own->buffers->driver->own_stream(own->buffers->context);
}

static void point_fields(const sending *self)
{
    const device_batch *own = self->batch;
    for (batch_field *field = self->fields; field < self->fields + self->field_count; field++) {
        for (int64_t row = 0; field->staged && row < (field->ragged ? self->rows : 1); row++) {
            stoker_tensor *tensor = field->ragged ? &field->ragged[row].tensor : &field->dense;
            point_at(own, tensor, staging_offset_of(&own->work.pinned, tensor->data));
        }
    }
    for (const device_rows *rows = own->work.first; rows; rows = rows->next) {
        if (rows->field < 0)
            continue;
        self->fields[rows->field].dense = rows->tensor;
        point_at(own, &self->fields[rows->field].dense, rows->offset);
    }
}

/* Batches differ much in the pixels that they decode. Each asks for the most so far, so that one
 * buffer soon serves them all. */
static size_t scratch_to_take(loader_device *device, size_t needed)
{
    size_t most = device->scratch_bytes;
    while (most < needed && !atomic_compare_exchange_weak(&device->scratch_bytes, &most, needed))
        continue;
    return most < needed ? needed : most;
}

static stoker_status send_to_device(sending *self, stoker_error **error)
{
    device_batch *own = self->batch;
    device_pool *buffers = own->buffers;
    void *stream = buffers->driver->own_stream(buffers->context);
    void *uploads = buffers->driver->upload_stream(buffers->context);
    TRY(plan_launches(self, error));
    write_records(self);
    staging_note_size(&own->work.pinned);
    device_buffer *scratch = NULL;
    TRY(device_pool_take(buffers, self->memory_bytes, uploads, &own->memory, error));
    if (self->scratch_bytes)
        TRY(device_pool_take(buffers, scratch_to_take(own->owner, self->scratch_bytes), stream,
                             &scratch, error));
    stoker_status status = submit(self, scratch ? scratch->address : NULL, error);
    if (status == STOKER_OK)
        status = check_batch(own, self->fields, scratch ? scratch->address : NULL, error);
    if (status == STOKER_OK) {
        point_fields(self);
        own->stream_count--; /* The kernels' stream follows the copy. */
    }
    device_pool_give(buffers, scratch, &stream, 1);
    staging_close(&own->work.pinned, &uploads, 1);
    arena_free(&own->work.memory);
    return status;
}

stoker_status device_batch_send(device_batch *own, batch_field *fields, size_t field_count,
                                int64_t rows, stoker_error **error)
{
    device_pool *buffers = own->buffers;
    TRY(staging_check(&own->work.pinned, error));
    /* The default stream and Stoker's own count as users of every batch. */
    own->streams = calloc(3, sizeof *own->streams);
    if (!own->streams)
        return FAIL_MEMORY(error);
    own->streams[1] = buffers->driver->own_stream(buffers->context);
    own->streams[2] = buffers->driver->upload_stream(buffers->context);
    own->stream_count = buffers->computes ? 3 : 1;
    sending self = {own, fields, field_count, rows, .work = &own->work, .last = &self.first};
    if (buffers->computes)
        TRY(send_to_device(&self, error));
    for (size_t i = 0; i < own->pinned_count; i++) {
        TRY(staging_check(&own->pinned[i], error));
        staging_note_size(&own->pinned[i]);
    }
    own->owner = NULL;
    device_pool_tend(buffers, maximum(own->pinned_count, 1));
    return STOKER_OK;
}
