/* A libFuzzer target: a JPEG, sound or damaged, is refused or has libjpeg's pixels, and no seek
 * index, sound or damaged, may change one or make the decoder leave its buffers. An input is a JPEG
 * and then a `choices`. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "codecs/jpeg/index.h"
#include "codecs/jpeg/libjpeg.h"
#include "codecs/jpeg/markers.h"
#include "datasets/indexes/seek_file.h"
#include "fuzz.h"

typedef struct damage {
    uint8_t place[2], change;
} damage;

typedef struct choices {
    uint8_t top, left, height, width; /* In 256ths of what is possible. */
    uint8_t room, halvings;
    damage damages[4];
} choices;

enum { MOST_PIXELS = 1 << 17, MOST_BLOCKS = 128 };

typedef struct decoding {
    stoker_status status;
    image_pixels pixels;
    bool warned;
    void *blocks[MOST_BLOCKS];
    size_t block_count;
} decoding;

/* Offers its one entry, or what a stored file has, for every JPEG. */
typedef struct one_entry {
    jpeg_index_store store;
    size_t room;
    uint8_t *entry;
    size_t bytes;
    uint64_t key;
    const seek_file *file;
} one_entry;

static void *allocate(void *user, size_t bytes)
{
    /* Differs between calls, so that a pixel that is never written cannot match another. */
    static uint8_t filler;
    decoding *result = user;
    insist(result->block_count < MOST_BLOCKS, "a decoding takes few blocks of memory");
    void **block = &result->blocks[result->block_count++];
    return posix_memalign(block, 64, bytes) == 0 ? memset(*block, filler++, bytes) : NULL;
}

static void *lasting(void *user, size_t bytes)
{
    static void *memory;
    (void)user;
    if (!memory && posix_memalign(&memory, 64, bytes) == 0)
        memset(memory, 0, bytes);
    return memory;
}

static void warn(void *user, const char *message)
{
    (void)message;
    ((decoding *)user)->warned = true;
}

static void decoding_free(decoding *result)
{
    for (size_t i = 0; i < result->block_count; i++)
        free(result->blocks[i]);
}

static const uint8_t *find(jpeg_index_store *store, const image_job *job, uint64_t key,
                           size_t *bytes)
{
    const one_entry *self = (one_entry *)store;
    *bytes = self->bytes;
    return self->file ? seek_file_find(self->file, job, key, bytes) : self->entry;
}

static size_t room(jpeg_index_store *store, size_t file_bytes)
{
    (void)file_bytes;
    return ((one_entry *)store)->room;
}

static void keep(jpeg_index_store *store, uint64_t key, const uint8_t *entry, size_t bytes)
{
    one_entry *self = (one_entry *)store;
    insist(bytes <= self->room, "an entry fits its room");
    insist(!self->entry || bytes == self->bytes, "a file's entry is always as long");
    if (!self->entry)
        self->entry = malloc(bytes);
    memcpy(self->entry, entry, bytes);
    self->bytes = bytes;
    self->key = key;
}

static void decode(image_job job, image_rectangle area, one_entry *index, decoding *result)
{
    *result = (decoding){0};
    job.user = result;
    job.seek_index = index ? &index->store : NULL;
    result->status = image_decode(&job, area, &result->pixels, NULL);
}

static void compare(const image_job *job, image_rectangle area, one_entry *index,
                    const decoding *plain, const char *claim)
{
    decoding other;
    decode(*job, area, index, &other);
    insist(other.status == plain->status && other.warned == plain->warned, claim);
    for (int64_t row = 0; plain->status == STOKER_OK && row < area.height; row++)
        insist(memcmp(other.pixels.data + row * other.pixels.row_stride,
                      plain->pixels.data + row * plain->pixels.row_stride,
                      area.width * plain->pixels.pixel_stride) == 0,
               claim);
    decoding_free(&other);
}

static size_t place_of(const damage *each, size_t bytes)
{
    return (size_t)(each->place[0] << 8 | each->place[1]) % bytes;
}

static void spoil(const choices *chosen, uint8_t *data, size_t bytes)
{
    for (size_t i = 0; i < COUNT_OF(chosen->damages); i++)
        data[place_of(&chosen->damages[i], bytes)] ^= chosen->damages[i].change;
}

static void write_spoilt_file(const char *path, const one_entry *index, const choices *chosen)
{
    seek_writer writer;
    insist(seek_writer_open(&writer, path, NULL) == STOKER_OK &&
               seek_writer_add(&writer, index->key, index->entry, index->bytes, NULL) ==
                   STOKER_OK &&
               seek_writer_finish(&writer, NULL) == STOKER_OK,
           "the working folder can be written");
    size_t bytes = writer.bytes;
    seek_writer_close(&writer);

    uint8_t *content = malloc(bytes);
    FILE *file = fopen(path, "r+");
    insist(file && fread(content, 1, bytes, file) == bytes, "the stored index can be read");
    spoil(chosen, content, bytes);
    insist(fseek(file, 0, SEEK_SET) == 0 && fwrite(content, 1, bytes, file) == bytes &&
               fclose(file) == 0,
           "the stored index can be changed");
    free(content);
}

static void try_stored(const image_job *job, image_rectangle area, one_entry *index,
                       const decoding *plain, const choices *chosen)
{
    char path[64];
    snprintf(path, sizeof path, "fuzz-%ld.seek", (long)getpid());
    write_spoilt_file(path, index, chosen);
    seek_file file;
    if (seek_file_open(&file, path)) {
        index->file = &file;
        compare(job, area, index, plain, "a damaged stored index changes nothing");
        index->file = NULL;
        seek_file_close(&file);
    }
    unlink(path);
}

/* With a matching checksum the pixels may be anything. */
static void try_forged(const image_job *job, image_rectangle area, one_entry *index,
                       const choices *chosen)
{
    uint64_t checksum;
    spoil(chosen, index->entry, index->bytes);
    checksum =
        htole64(jpeg_index_hash(index->entry + sizeof checksum, index->bytes - sizeof checksum));
    memcpy(index->entry, &checksum, sizeof checksum);
    decoding result;
    decode(*job, area, index, &result);
    decoding_free(&result);
}

/* libjpeg's own results differ for coefficients out of range, by processor and when it reduces. */
static void compare_with_libjpeg(image_job job, image_rectangle area, const decoding *plain)
{
#ifdef __x86_64__
    decoding memory = {0};
    image_header header = {0};
    raster expected;
    job.user = &memory;
    stoker_status status = jpeg_markers_read(&job, &header, NULL);
    if (status == STOKER_OK && plain->status == STOKER_OK && job.halvings == 0 &&
        header.channels != 4 && libjpeg_decode(&job, &header, area, &expected, NULL) == STOKER_OK) {
        for (int64_t row = 0; row < area.height; row++)
            insist(memcmp(raster_row(&expected, row),
                          plain->pixels.data + row * plain->pixels.row_stride, area.width * 3) == 0,
                   "the pixels are libjpeg's");
    }
    decoding_free(&memory);
#else
    (void)job, (void)area, (void)plain;
#endif
}

static void try_indexes(const image_job *job, image_rectangle area, const choices *chosen)
{
    decoding plain;
    decode(*job, area, NULL, &plain);
    compare_with_libjpeg(*job, area, &plain);
    one_entry index = {{find, room, keep}, .room = (size_t)chosen->room * 8};
    compare(job, area, &index, &plain, "making an entry changes nothing");
    if (index.entry) {
        compare(job, area, &index, &plain, "using an entry changes nothing");
        try_stored(job, area, &index, &plain, chosen);
        spoil(chosen, index.entry, index.bytes);
        compare(job, area, &index, &plain, "a damaged entry changes nothing");
        try_forged(job, area, &index, chosen);
    }
    free(index.entry);
    decoding_free(&plain);
}

static image_rectangle choose_area(const choices *chosen, const int64_t shape[3], int halvings)
{
    int64_t height = divide_up(shape[0], 1 << halvings), width = divide_up(shape[1], 1 << halvings);
    image_rectangle area = {height * chosen->top / 256, .left = width * chosen->left / 256};
    area.height = 1 + (height - area.top) * chosen->height / 256;
    area.width = 1 + (width - area.left) * chosen->width / 256;
    return area;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t start[] = {0xff, 0xd8, 0xff};
    choices chosen;
    if (size < sizeof start + sizeof chosen || memcmp(data, start, sizeof start) != 0)
        return 0;
    size -= sizeof chosen;
    memcpy(&chosen, data + size, sizeof chosen);
    /* A copy, so that the sanitizer knows where the file ends. */
    uint8_t *file = memcpy(malloc(size), data, size);

    decoding memory = {0};
    one_entry index = {{find, room, keep}, .room = (size_t)chosen.room * 8};
    image_job job = {.data = file,
                     .size = size,
                     .options = {IMAGE_RGB, STOKER_UINT8, false, .max_pixels = MOST_PIXELS},
                     .user = &memory,
                     .allocate = allocate,
                     .warn = warn,
                     .lasting = chosen.room % 2 ? lasting : NULL,
                     .seek_index = &index.store};
    jpeg_index_file(&job);
    int64_t shape[3];
    if (image_measure(&job, shape, NULL) == STOKER_OK) {
        job.halvings = (int)maximum(chosen.halvings % 8 - 4, 0);
        try_indexes(&job, choose_area(&chosen, shape, job.halvings), &chosen);
    }
    decoding_free(&memory);
    free(index.entry);
    free(file);
    return 0;
}
