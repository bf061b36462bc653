/* Stoker's interface for writing operators, which the built-in ones use too.
 *
 * An operator is one constant stoker_operator. Each step made from it gets a zeroed block of
 * state, which `setup` (and a reader's `open`) fills in. After that the state is read by many
 * threads at once. Callbacks must not throw, exit or unwind.
 */
#ifndef STOKER_OPERATOR_H
#define STOKER_OPERATOR_H

#include <stoker/stoker.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stores an error and returns `code`. Give the cause alone: Stoker adds the step and the sample.
 * For a sample, STOKER_IO has its batch made again; any other but BAD_SAMPLE stops the loader. */
STOKER_API stoker_status stoker_fail(stoker_error **error, stoker_status code, const char *format,
                                     ...) STOKER_PRINTF(3, 4);
/* Sends one line to the log callback. */
STOKER_API void stoker_log(stoker_log_level level, const char *format, ...) STOKER_PRINTF(2, 3);

/* ---- Parameters ---- */

typedef enum stoker_type {
    STOKER_TYPE_BOOL = 1,
    STOKER_TYPE_INT = 2,
    STOKER_TYPE_FLOAT = 3,
    STOKER_TYPE_STRING = 4,
    STOKER_TYPE_PATH = 5, /* A string that a pipeline file holds relative to itself. */
    STOKER_TYPE_CHOICE = 6,
    STOKER_TYPE_MAP = 7,      /* Strings by name. A string, or a list of them, names itself. */
    STOKER_TYPE_PIPELINES = 8 /* For built-in operators only. */
} stoker_type;

typedef struct stoker_parameter {
    size_t size;
    const char *name;
    const char *doc;
    stoker_type type;
    bool required;
    bool per_sample;            /* A number that may also be a distribution or a field. */
    const char *default_json;   /* Such as "[0.08, 1.0]". NULL: absent unless given. */
    double minimum, maximum;    /* Inclusive. Both 0: any number. */
    int32_t min_count;          /* A lone value is repeated to make a list of this many. */
    int32_t max_count;          /* Above 0 for a list. */
    const char *const *choices; /* Ends with NULL. */
} stoker_parameter;

/* Shorthand for the start of a parameter's initialiser in C. */
#define STOKER_PARAMETER(name_, type_, doc_)                                                       \
    .size = sizeof(stoker_parameter), .name = (name_), .type = STOKER_TYPE_##type_, .doc = (doc_)

/* ---- Setting a step up ---- */

/* A step's checked arguments and the fields before it. Valid during the callback; strings that
 * it gives live as long as the state. */
typedef struct stoker_setup stoker_setup;

/* How many values an argument has: 0 if it is absent, 1 if it is not a list. */
STOKER_API size_t stoker_setup_count(const stoker_setup *setup, const char *name);
/* Value number `item` of an argument; 0 or NULL if there is none. stoker_setup_int() also gives
 * a bool, and the place of a choice. A per-sample number that is no constant has no value here. */
STOKER_API int64_t stoker_setup_int(const stoker_setup *setup, const char *name, size_t item);
STOKER_API double stoker_setup_float(const stoker_setup *setup, const char *name, size_t item);
STOKER_API const char *stoker_setup_string(const stoker_setup *setup, const char *name,
                                           size_t item);
/* The name of value number `item` of a map. */
STOKER_API const char *stoker_setup_key(const stoker_setup *setup, const char *name, size_t item);
/* Whether a per-sample number is a distribution or a field. */
STOKER_API bool stoker_setup_varies(const stoker_setup *setup, const char *name);

/* The fields that exist before this step. The name is NULL past the last. */
STOKER_API const char *stoker_setup_field_name(const stoker_setup *setup, size_t field);
/* Makes a field the step's next input, and gives its dtype, shape and layout. If the operator
 * has a default input, that (or `input=`) is input 0 already, and NULL names it. */
STOKER_API stoker_status stoker_setup_input(stoker_setup *setup, const char *name,
                                            const stoker_tensor **field, stoker_error **error);
/* Declares the step's next output from `field`'s dtype, rank, shape and layout. NULL names the
 * default output (or `output=`). It is dense unless an extent is STOKER_VARIES. */
STOKER_API stoker_status stoker_setup_output(stoker_setup *setup, const char *name,
                                             const stoker_tensor *field, stoker_error **error);
/* Removes a field from the sample once this step is done. NULL names input 0. */
STOKER_API stoker_status stoker_setup_remove(stoker_setup *setup, const char *name,
                                             stoker_error **error);

/* What a field is to a picture. Points are x, y in pixels from the picture's upper left corner, so
 * the centre of pixel 0, 0 is 0.5, 0.5. */
typedef enum stoker_role {
    STOKER_ROLE_NONE = 0,
    STOKER_ROLE_PICTURE = 1,   /* Another picture of that size, resampled as the first is. */
    STOKER_ROLE_MASK = 2,      /* A picture of that size that is never interpolated. */
    STOKER_ROLE_BOXES = 3,     /* Float [N, 4]: x0, y0, x1, y1. Or oriented: [N, 4, 2] corners. */
    STOKER_ROLE_BOX_DATA = 4,  /* [N, ...]: a row for each box, which leaves when the box does. */
    STOKER_ROLE_BOX_MASKS = 5, /* [N, H, W]: both a mask and a row for each box. */
    STOKER_ROLE_KEYPOINTS = 6, /* Float [K, 2 or 3], or [N, K, 2 or 3] with a row for each box: x, y
                                * and a visibility, which becomes 0 outside the picture. */
    STOKER_ROLE_MATRIX = 7 /* Float [3, 3]: takes the picture's point x, y, 1 to somewhere else. */
} stoker_role;

/* Makes a field a companion of a picture, which geometric steps move with it. Until they are bound
 * otherwise, mask, boxes, box_labels, box_crowds, box_masks and keypoints belong to `image`. */
typedef struct stoker_binding {
    size_t size;
    const char *field;
    const char *picture; /* NULL: `image`, or `video` if the sample has that instead. */
    stoker_role role;
    double fill;               /* For a picture or mask: its value where nothing was before. */
    size_t flip_pair_count;    /* For keypoints: those that swap in a mirror image, */
    const int64_t *flip_pairs; /* as 2 * flip_pair_count numbers. */
    double min_visibility; /* For boxes: one goes if a step leaves less than this share of it. */
    int64_t scale; /* For a picture or mask: how many times as high and wide it is. 0 means 1. */
} stoker_binding;

/* Holds for the steps after this one. The field need not exist yet. */
STOKER_API stoker_status stoker_setup_bind(stoker_setup *setup, const stoker_binding *binding,
                                           stoker_error **error);
/* The companions that input 0 has at this point; NULL past the last. Stoker itself moves those of a
 * region or a warp that works in place. Other steps declare the ones that they read and write. */
STOKER_API const stoker_binding *stoker_setup_companion(const stoker_setup *setup, size_t number);

/* Inside `views`, a name such as "mask" stands for the view's own companion, in every function
 * here. This gives the field that a name stands for. For NULL it gives the view's field, or NULL
 * outside a view. */
STOKER_API const char *stoker_setup_view(const stoker_setup *setup, const char *name);

/* What was given to stoker_step_new_custom(), or NULL. */
STOKER_API void *stoker_setup_user(const stoker_setup *setup);
/* For a step whose outputs depend on data. Returns true if the pipeline is only being checked:
 * `setup` must then return STOKER_OK, and later steps' fields are checked when it is opened. */
STOKER_API bool stoker_setup_defer(stoker_setup *setup);
/* Once stoker_setup_defer() has returned false: gives the caller a batch of one row, which is the
 * first good sample with the fields that it has before this step. Each further call
 * gives the next one, or STOKER_END. Not for readers. */
STOKER_API stoker_status stoker_setup_example(stoker_setup *setup, stoker_batch **batch,
                                              stoker_error **error);

/* For readers: the `extensions` of the first later operator that has any, or NULL. */
STOKER_API const char *const *stoker_setup_extensions(const stoker_setup *setup);
/* For samplers: gives the label of each available sample, or STOKER_NO_LABEL for a bad one. */
#define STOKER_NO_LABEL INT64_MIN
STOKER_API stoker_status stoker_setup_labels(stoker_setup *setup, int64_t *labels,
                                             stoker_error **error);
/* For samplers: gives a length for each available sample, or NaN for a bad one. That is the value
 * of one of the step's inputs if it is a number, or else the extent of its last axis. */
STOKER_API stoker_status stoker_setup_lengths(stoker_setup *setup, size_t input, double *lengths,
                                              stoker_error **error);
/* For readers: reports progress. On false, return STOKER_INTERRUPTED without an error. */
STOKER_API bool stoker_setup_progress(const stoker_setup *setup, const char *task, int64_t done,
                                      int64_t total);

/* ---- Running a sample ---- */

/* One sample at one step. Valid during the callback, on its thread. Memory that it gives is
 * 64-byte aligned and lasts until the sample has been through all steps. */
typedef struct stoker_sample stoker_sample;

/* An input, in the order of declaration: contiguous, and not to be written. */
STOKER_API const stoker_tensor *stoker_sample_input(const stoker_sample *sample, size_t input);
/* Gives the memory of an output, contiguous and uninitialised. It may lie in the batch, and is
 * then aligned to its dtype only. `shape` may be NULL if no declared extent varies. */
STOKER_API stoker_status stoker_sample_output(stoker_sample *sample, size_t output,
                                              const int64_t *shape, const stoker_tensor **tensor,
                                              stoker_error **error);
/* For a per-batch step: how many rows there are, and one row of a ragged input (else NULL). */
STOKER_API int64_t stoker_sample_row_count(const stoker_sample *sample);
STOKER_API const stoker_tensor *stoker_sample_input_row(const stoker_sample *sample, size_t input,
                                                        int64_t row);
/* Which sample this is; for a per-batch step, the one that the first row was meant for. */
STOKER_API int64_t stoker_sample_index(const stoker_sample *sample);
STOKER_API int64_t stoker_sample_epoch(const stoker_sample *sample);
STOKER_API int64_t stoker_sample_position(const stoker_sample *sample);
/* Working memory, or NULL if there is none. */
STOKER_API void *stoker_sample_scratch(stoker_sample *sample, size_t bytes);
/* This thread's own `local_size` bytes for this step, or NULL without memory. They start zeroed,
 * and last from sample to sample; no result may depend on what an earlier sample left there. */
STOKER_API void *stoker_sample_local(stoker_sample *sample);
/* For an operator that sets `mixes_samples`: draws another of the epoch's samples, passing over bad
 * ones, and takes it through the steps before this one, with draws of its own. Gives its value of
 * each of this step's first `count` inputs. */
STOKER_API stoker_status stoker_sample_other(stoker_sample *sample, const stoker_tensor **inputs,
                                             size_t count, stoker_error **error);
/* This sample's value of a per-sample parameter: 0 if it is absent, or if the operator has no
 * `per_sample` parameter of that name. */
STOKER_API double stoker_sample_number(const stoker_sample *sample, const char *name);
/* Logs a warning that names the step and the sample. */
STOKER_API void stoker_sample_warn(stoker_sample *sample, const char *message);

/* Draws from the stream of this seed, epoch, position and step name. */
STOKER_API double stoker_random_uniform(stoker_sample *sample); /* In [0, 1). */
STOKER_API double stoker_random_normal(stoker_sample *sample);
/* In [low, high), or `low` if that is empty. */
STOKER_API int64_t stoker_random_integer(stoker_sample *sample, int64_t low, int64_t high);
/* Goes back to the stream's first draw. */
STOKER_API void stoker_random_rewind(stoker_sample *sample);

/* ---- Kinds of operator ---- */

typedef enum stoker_filter {
    STOKER_FILTER_NEAREST = 0,
    STOKER_FILTER_BILINEAR = 1,
    STOKER_FILTER_BICUBIC = 2,
    STOKER_FILTER_LANCZOS = 3,
    /* From here on, with the coarser weights that torch has for uint8. */
    STOKER_FILTER_BILINEAR_TORCH = 4,
    STOKER_FILTER_BICUBIC_TORCH = 5,
    /* Without antialiasing, as in OpenCV and torch, whose bicubic is sharper than Pillow's. */
    STOKER_FILTER_BILINEAR_ALIASED = 6,
    STOKER_FILTER_BICUBIC_ALIASED = 7
} stoker_filter;

/* What lies outside a picture, named as in numpy.pad. */
typedef enum stoker_border {
    STOKER_BORDER_CONSTANT = 0,
    STOKER_BORDER_EDGE = 1,
    STOKER_BORDER_REFLECT = 2,
    STOKER_BORDER_SYMMETRIC = 3
} stoker_border;

/* Cut out a rectangle, which may reach outside the picture; resize it; flip it. */
typedef struct stoker_region {
    size_t size;
    int64_t top, left, height, width;
    int64_t resized_height, resized_width; /* 0: as cut out. */
    stoker_filter filter;
    stoker_border border;
    double fill[4]; /* For a constant border, by channel; the last serves any further ones. */
    bool flip_horizontal, flip_vertical;
    const bool *kept_boxes; /* If not NULL: for each of the picture's boxes, whether it may stay. */
} stoker_region;

/* Takes each pixel of the result from a point of the picture, without antialiasing. */
typedef struct stoker_warp {
    size_t size;
    int64_t height, width; /* Of the result. They arrive as the picture's. */
    /* By rows; takes the point x, y, 1 of the result to the picture. It arrives as the identity. */
    double matrix[9];
    /* If not NULL, in place of the matrix: the picture's x, y for the centre of each pixel. */
    const float *points;
    stoker_filter filter; /* Nearest, bilinear or bicubic. */
    stoker_border border;
    double fill[4]; /* As a region's. */
} stoker_warp;

/* A new value for each value of a uint8 picture. */
typedef struct stoker_lookup {
    size_t size;
    int64_t channels; /* Given. */
    uint8_t *tables;  /* Given: room for 256 values for each channel, all to be filled in. */
} stoker_lookup;

/* A rectangle, which lies inside its picture. */
typedef struct stoker_patch {
    int64_t top, left, height, width;
} stoker_patch;

/* Paints rectangles over a picture, or over each frame of a clip, in order. */
typedef struct stoker_erasure {
    size_t size;
    size_t patch_count;
    const stoker_patch *patches; /* In the step's state or the sample's scratch memory. */
    double fill[4];              /* As a region's. */
    /* If not NULL, in place of `fill`: the pixels of one patch after another, HWC, in the picture's
     * dtype. */
    const void *pixels;
} stoker_erasure;

/* Row r of a batch becomes weight * row r + (1 - weight) * row partners[r], in float32 unless the
 * batch is float64; integers are rounded. Inside `patch` it becomes that partner. */
typedef struct stoker_mix {
    size_t size;
    int64_t *partners;  /* Given: room for one for each row, all to be filled in. */
    double weight;      /* It arrives as 1. */
    stoker_patch patch; /* It arrives empty. For pictures only. */
} stoker_mix;

/* value * scale + offset, converted to the declared output's dtype and layout. */
typedef struct stoker_value_map {
    size_t size;
    size_t count; /* One for all channels, or one for each. 0: values stay as they are. */
    const double *scale, *offset; /* In the step's state or the sample's scratch memory. */
} stoker_value_map;

/* What a reader has opened. */
typedef struct stoker_data_set {
    size_t size;
    int64_t sample_count; /* STOKER_VARIES for a stream. */
    int64_t class_count;
    const char *const *class_names; /* Kept by the reader's state. */
} stoker_data_set;

typedef struct stoker_reader {
    size_t size;
    /* Opens the data, and declares the outputs that it really has. Runs after `setup`, whose
     * outputs serve only to check later steps without the data. */
    stoker_status (*open)(void *state, stoker_setup *setup, stoker_data_set *data_set,
                          stoker_error **error);
    stoker_status (*read)(const void *state, stoker_sample *sample, int64_t index,
                          stoker_error **error);
    /* Writes a sample's name as snprintf() would, and returns its whole length. */
    size_t (*key)(const void *state, int64_t index, char *buffer, size_t capacity);
    /* Optional: a hash of the samples' names and labels that does not depend on their folder. */
    uint64_t (*fingerprint)(const void *state);
    /* Optional: a cheap hash of one sample's content, to tell data sets of equal names apart. */
    uint64_t (*probe)(const void *state, int64_t index);
    /* Optional: fetches a coming sample's bytes, on another thread. Only when reads are slow. */
    void (*read_ahead)(const void *state, int64_t index);
    /* For a stream: goes to the start of an epoch. `read` is then called with index 0, 1, 2 and
     * so on, by one thread at a time, until it returns STOKER_END. A stream may be restarted
     * anywhere, and stoker_setup_example() reads from its start. A `read` that has nothing yet
     * may return STOKER_TIMEOUT, without an error, and is called again unless the loader closes. */
    stoker_status (*restart)(void *state, int64_t epoch, stoker_error **error);
    /* Optional: gives a sample's integer label without reading the sample, or returns false if it
     * has none. Sampling by class uses it, and otherwise reads every sample once. */
    bool (*label)(const void *state, int64_t index, int64_t *label);
    /* Optional: likewise gives the value of an output of rank 0, for stoker_setup_lengths(). */
    bool (*number)(const void *state, int64_t index, size_t output, double *value);
    /* Only for a live stream, whose items cannot be read again. Says that the items which `read`
     * has given with an index below `end` are delivered; after `restart`, it gives the others
     * again. Such a stream serves one rank, and in a resumed epoch its first index is not 0. */
    void (*acknowledge)(void *state, int64_t end);
    /* Optional, for labels that `fingerprint` leaves out: a hash of those of `count` samples, or of
     * one of them if each takes a read. 0 if it is unknown. A state is refused once it differs. */
    uint64_t (*hash_labels)(const void *state, int64_t first, int64_t count);
} stoker_reader;

/* What a sampler has chosen. */
typedef struct stoker_selection {
    size_t size;
    int64_t available_count; /* Given: how many samples there are to choose from. */
    int64_t sample_count;    /* How many an epoch has. */
    uint64_t fingerprint;    /* A hash of whatever decides the choice. */
    bool by_epoch;           /* The choice depends on seed and epoch. */
    bool fixes_order;        /* A loader's `shuffle` is to leave the order alone. */
} stoker_selection;

/* Chooses which samples an epoch has, and in what order before any shuffle. */
typedef struct stoker_sampler {
    size_t size;
    stoker_status (*open)(void *state, stoker_setup *setup, stoker_selection *selection,
                          stoker_error **error);
    /* Which of the available samples stands at `place`. `key` is made of the seed and the step's
     * name. */
    int64_t (*pick)(const void *state, uint64_t key, int64_t epoch, int64_t place);
} stoker_sampler;

/* A smaller picture that a decoder can give at less cost. Each of its pixels stands for a square of
 * factor x factor pixels of the whole, and it has every square that touches the whole. */
typedef struct stoker_reduction {
    size_t size;
    int64_t most;      /* Given: later steps shrink both axes by at least this, which is over 1. */
    int64_t factor;    /* From 1, as which it arrives, to `most`. */
    int64_t top, left; /* How far the first square reaches outside the whole: under `factor`. */
} stoker_reduction;

/* Turns input 0 into an HWC picture or an FHWC clip, of which later steps may need only a part. It
 * writes any further outputs itself. No other sample comes between its calls on a thread. */
typedef struct stoker_decoder {
    size_t size;
    /* Gives the picture's height, width and channels, after a clip's number of frames. */
    stoker_status (*measure)(const void *state, stoker_sample *sample, int64_t *shape,
                             stoker_error **error);
    /* Decodes the rectangle of `region`, which lies inside the picture, into scratch memory, and
     * sets the `data` and `strides` of `pixels`. The result must not depend on the rectangle. */
    stoker_status (*decode)(const void *state, stoker_sample *sample, const stoker_region *region,
                            stoker_tensor *pixels, stoker_error **error);
    /* Optional, as a pair: chooses a reduction, and decodes a rectangle of that reduced picture as
     * `decode` would. Results then depend on whether steps are joined, so the user must opt in. */
    stoker_status (*reduce)(const void *state, stoker_sample *sample, stoker_reduction *reduction,
                            stoker_error **error);
    stoker_status (*decode_reduced)(const void *state, stoker_sample *sample, int64_t factor,
                                    const stoker_region *region, stoker_tensor *pixels,
                                    stoker_error **error);
} stoker_decoder;

/* Set at most one of reader, sampler, decoder, region, value_map, warp, erase, mix and run; with
 * none, a step only removes or binds fields. For those from decoder to mix, Stoker moves the pixels
 * from input 0 to output 0. So it can join neighbours into one pass, or run them on a device. */
typedef struct stoker_operator {
    size_t size;
    const char *name;
    const char *doc;                    /* A sentence, then details after an empty line. */
    const char *input;                  /* The default input field, if it has one. */
    const char *output;                 /* The default output field. NULL: its input. */
    const stoker_parameter *parameters; /* Ends with one whose size is 0. May be NULL. */
    const char *const *extensions;      /* Of files that it decodes, as "jpg". Ends with NULL. */
    bool optional;                      /* It keeps dtype, rank and layout, and so takes `p`. */
    bool random; /* It draws from its random stream, so `cache` cannot follow it. */
    /* `run` is called once a batch, after all per-sample steps. Fields are declared by row, but
     * tensors and shapes then have a first axis of rows; a ragged input has no data. Outputs are
     * dense, and what varies does so from batch to batch. Any failure stops the loader. */
    bool per_batch;
    /* Results may depend on something that the program changes between epochs, so no sample is
     * computed before its epoch's first batch has been asked for. */
    bool stateful;
    /* It calls stoker_sample_other(), so it needs a reader that is no stream. */
    bool mixes_samples;
    size_t state_size;
    size_t local_size; /* For stoker_sample_local(). */

    /* Reads the arguments and declares inputs and outputs. It must not touch any data, and runs
     * whenever a pipeline that has the step is checked. */
    stoker_status (*setup)(void *state, stoker_setup *setup, stoker_error **error);
    /* Optional: frees what the state holds, also after a failed `setup`. Any thread. */
    void (*release)(void *state);
    /* Optional: frees what a thread's local bytes hold, before `release`. Any thread. */
    void (*release_local)(const void *state, void *local);

    const stoker_reader *reader;
    const stoker_sampler *sampler;
    const stoker_decoder *decoder;
    /* Changes `region`, which arrives as the whole picture. The input has no data here. */
    stoker_status (*region)(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error);
    /* Fills in `map`, which arrives empty. The input has no data here. */
    stoker_status (*value_map)(const void *state, stoker_sample *sample, stoker_value_map *map,
                               stoker_error **error);
    /* Each fills in its record, and the input may have no data here. `mix` is per-batch, and writes
     * any further outputs itself. */
    stoker_status (*warp)(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error);
    stoker_status (*erase)(const void *state, stoker_sample *sample, stoker_erasure *erasure,
                           stoker_error **error);
    stoker_status (*mix)(const void *state, stoker_sample *sample, stoker_mix *mix,
                         stoker_error **error);
    /* Optional, beside `run`, and used in its place where input 0 and the only output are uint8
     * pictures of one layout. The input has no data here. */
    stoker_status (*lookup)(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                            stoker_error **error);
    /* Anything else: reads the inputs, and asks for and fills every output. */
    stoker_status (*run)(const void *state, stoker_sample *sample, stoker_error **error);
} stoker_operator;

/* Adds an operator for the rest of the process; what it points to must last as long. A name
 * that is taken is refused. Any thread. */
STOKER_API stoker_status stoker_register_operator(const stoker_operator *op, stoker_error **error);

/* Starts a step from an operator that is not registered, such as one over the program's own
 * callbacks and data. `op` and `user` must last until `release(user)`, if that is not NULL, is
 * called: once, on any thread, after a failure too. Such a pipeline cannot be saved. */
STOKER_API stoker_step *stoker_step_new_custom(const stoker_operator *op, void *user,
                                               void (*release)(void *user));

/* ---- Modules ---- */

#define STOKER_MODULE_ABI 0

typedef struct stoker_module {
    size_t size;
    int32_t abi;                             /* STOKER_MODULE_ABI */
    const stoker_operator *const *operators; /* Ends with NULL. May be NULL. */
    /* Optional: called by each stoker_load_module() that names this module, on that thread, and
     * not when the module is loaded only for its operators. */
    stoker_status (*start)(stoker_error **error);
} stoker_module;

/* Defined by a module, not by the library. It may be called many times, from any thread. */
STOKER_API const stoker_module *stoker_module_entry(void);

#ifdef __cplusplus
}
#endif
#endif
