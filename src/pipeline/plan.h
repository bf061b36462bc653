/* A pipeline made ready to run: steps with their state, the values that flow between them, and
 * the stages that the steps are joined into. Immutable once built. */
#ifndef STOKER_PIPELINE_PLAN_H
#define STOKER_PIPELINE_PLAN_H

#include "base/memory.h"
#include "base/text.h"
#include "kernels/kernels.h"
#include "pipeline/batching.h"
#include "pipeline/companions.h"
#include "pipeline/pipeline.h"
#include "pipeline/setup_facts.h"
#include "pipeline/variable.h"

/* What one step writes to one field. A later step that writes the field makes a new value. */
typedef struct plan_value {
    size_t number;
    const char *name;
    stoker_tensor declared;
    const struct plan_step *writer;  /* NULL for a field of a sample in memory. */
    const struct plan_value *origin; /* The value that it has the numbers of, moved; or NULL. */
    size_t readers;
    value_scale scale;
    size_t reference_takers; /* Readers that need no more than a file_reference. */
    bool per_batch;          /* A per-batch step writes it. */
    bool on_device;          /* The loader's device makes it, and the CPU never sees its pixels. */
    bool of_bucket;          /* It is made from a picture that has its bucket's size. */
    int field; /* Its place among a batch's fields, or -1 if it lives in scratch memory. */
} plan_value;

typedef struct value_list {
    plan_value **items;
    size_t count, capacity;
} value_list;

typedef struct plan_step {
    const entry *known;
    json_t *given, *arguments; /* As written, and as checked. */
    const step_extras *extras;
    const char *name;  /* Keys its random draws. */
    const char *label; /* For people: the name if the user gave one, or else the operator's. */
    uint64_t name_hash;
    void *state;
    value_list inputs, outputs;
    variable *variables;
    size_t variable_count;
    stoker_selection selection; /* Of a sampler. */
    bool sometimes;             /* Its `p` may be below 1. */
    bool looks_up;              /* Its operator's `lookup` serves in place of `run`. */
    bool edits_on_device;       /* Its `run` or its decoder can leave uint8 pixels to a device. */
    bool is_second_half;        /* Of bucket_by_aspect, which is laid out twice. */
    bool takes_parts;           /* See setup_take_parts(). */
    bool is_affine;             /* See setup_declare_affine(). */
    bool moves_mask;            /* Its input 0 must not be interpolated. */
    const companion_list *companions; /* Those that Stoker moves for a region or a warp, or NULL. */

    const stoker_pipeline *outermost; /* Ends with the user's step that this is, or is inside. */
    struct plan_step *choice;         /* The innermost one_of around it, which comes after it. */
    size_t branch;                    /* Which pipeline of that it belongs to. */
    value_list *branch_fields; /* Of a one_of: the fields after each branch, then before all. */
    const struct binding_link **branch_bindings; /* Likewise. */
    const struct plan_step *view; /* The step of views that starts the view that it is in. */
    size_t view_number;           /* Of a step of views. */
} plan_step;

/* One step, or a chain of [decoder] region... lookup... [value_map] that shares a pass over the
 * pixels. */
typedef struct plan_stage {
    const plan_step *steps;
    size_t count;
    size_t timer; /* If a decoder is joined with other steps, they have the timer after this. */
    /* A pipeline of one_of can go on with the chain before it, whose decoder then waits for it. */
    const struct plan_stage *continues;
    bool is_continued;
    bool is_taken_in_parts; /* Its decoder waits for the next stage to say which part it needs. */
    const plan_step *shown_by; /* An affine warp that alone reads its picture, or NULL. */
} plan_stage;

typedef struct binding_link {
    const struct binding_link *earlier;
    stoker_binding binding;
    const char *box_format; /* Of boxes that have no role because they are not xyxy; or NULL. */
    const char *maker;      /* The step that gave them that format, or that found a conflict. */
    bool conflicts;         /* It has no role because the pipelines that were joined disagree. */
    bool pairs_unknown;     /* Of keypoints that cannot be mirrored until flip pairs are given. */
} binding_link;

struct column_query;

typedef struct plan {
    long number; /* No other plan in the process has it. */
    arena memory;
    stoker_pipeline *pipeline;
    const kernels *kernels;
    instruction_set instructions;
    plan_step *steps;
    size_t step_count, most_variables;
    value_list values;
    value_list fields;  /* While building, those that exist so far; then those of a batch. */
    value_list carried; /* Kept in a batch, after its fields, only for per-batch steps to read. */
    value_list sources; /* Given from outside a run: the input in memory, or a stream's item. */
    const binding_link *bindings; /* The latest that a step has made. */
    plan_stage *stages;
    size_t stage_count, sample_stages; /* The per-batch stages come last. */
    const char **timer_names;
    size_t timer_count;
    const stoker_reader *reader; /* Of step 0, or NULL. */
    stoker_data_set data_set;
    /* After the samplers: an epoch's length, and what any of them is. */
    int64_t samples;
    bool sampled, by_epoch, fixes_order;
    int64_t step_samples;          /* What the order is made for, on all ranks together; or 0. */
    const batching *groups;        /* If a step makes the batches. */
    const struct layout *layout;   /* What the loader has made of those. */
    const struct plan *first_part; /* If the reader is concat or mix. */
    const struct mixture *mixture; /* If it is mix. */
    /* As in engine/columns.h, or NULL. */
    stoker_status (*get_column)(const void *state, struct column_query *query,
                                stoker_error **error);
    const void *column_state;
    struct unreadable_column *unreadable; /* Samples that were chosen without their value. */
    const char *first_random;             /* The label of the first step that is known to draw. */
    const plan_step *cache_step;
    size_t after_cache; /* The stage at which a cached sample starts. */
    bool stream, stateful;
    bool has_device;
    int32_t device_index;
    bool deferred; /* A check stopped at a step that needs data. */
} plan;

/* `index` and `valid`, which lie between a batch's fields and those that it carries. */
enum { LOADER_FIELDS = 2 };

/* What stoker_setup_example() needs of the loader. */
typedef struct example_maker {
    /* Runs a plan of the steps so far. */
    stoker_status (*run)(const plan *start, const stoker_input *input, int64_t *next_place,
                         stoker_batch **batch, stoker_error **error);
    const stoker_tensor *(*field)(const stoker_batch *batch, const char *name);
    void (*release)(stoker_batch *batch);
} example_maker;

typedef struct plan_request {
    bool dry; /* Only check the steps, and leave the data unopened. */
    bool no_fuse;
    struct seek_index *seek_index; /* For steps that decode JPEGs, or NULL. */
    const stoker_input *input;     /* In place of a reader; these become the first values. */
    stoker_progress_callback progress;
    void *progress_user;
    /* For a part of concat: what sets its steps' names apart, and the decoder that follows it. */
    uint64_t name_salt;
    const char *const *extensions;
    const example_maker *examples;
    const stoker_setup *outer; /* Of the step that this is a part of. */
    bool is_part;              /* Of a concat, after which more steps may come. */
} plan_request;

struct stoker_setup {
    plan *built;
    plan_step *step;
    const plan_request *request;
    value_list removed;
    stoker_binding *companions;
    size_t companion_count;
    int64_t next_example;
    int64_t example_index; /* Of the first example, which a bad sample in `setup` is taken to be. */
};

/* Free the plan after a failure too. */
stoker_status plan_build(plan *built, stoker_pipeline *pipeline, const plan_request *request,
                         stoker_error **error);
void plan_free(plan *built);
/* Checks as much as can be known without data. */
stoker_status plan_check(stoker_pipeline *pipeline, stoker_error **error);

/* Makes the plan's steps from its pipeline. */
stoker_status plan_lay_out(plan *built, stoker_error **error);
/* Before and after a step is set up, these give each branch of a one_of the same fields to start.
 */
stoker_status plan_enter_branch(plan *built, plan_step *step, stoker_error **error);
stoker_status plan_leave_branch(plan *built, const plan_step *step, stoker_error **error);
/* Runs the callbacks that set a step up, and brings the plan's fields up to date. */
stoker_status plan_set_up_step(plan *built, plan_step *step, const plan_request *request,
                               stoker_error **error);
/* Checks what a step has declared against its kind, and adds its companions. */
stoker_status plan_settle_kind(stoker_setup *setup, stoker_error **error);
/* What an output is when its step does not run: the input of its name, or else of its number. */
const plan_value *step_input_for(const plan_step *step, size_t output);

/* Among the plan's present fields, which once it is built are those of a batch: */
const char *plan_default_picture(const plan *built);
/* That picture, or the sound of a sample in which no picture could still be decoded. */
const char *plan_default_field(const plan *built);
/* The latest link that names a field, or NULL. */
const binding_link *binding_find(const binding_link *links, const char *field);
/* A field's role, with the name of its picture filled in. usual_role() has no part in it. */
stoker_binding plan_binding(const plan *built, const char *field);
/* Whether two lists of bindings give a field one role, picture and format. */
bool plan_bindings_agree(const plan *built, const binding_link *one, const binding_link *other,
                         const char *field);
/* Brings the bindings of a field in the `count` pipelines of one_of or concat to one. */
stoker_status plan_join_bindings(stoker_setup *setup, const binding_link *const *lists,
                                 size_t count, const char *field, stoker_error **error);
/* Gives `field` the binding of a companion of the step, but to `picture`. */
stoker_status plan_copy_binding(stoker_setup *setup, const stoker_binding *companion,
                                const char *field, const char *picture, stoker_error **error);
/* The role that a field's name and shape suggest, where no binding gives it one. */
stoker_role usual_role(const plan *built, const plan_value *value);
bool usual_name_has_pixels(const char *name);
/* Those, and the names whose labels may be of pixels. */
bool usual_name_has_labels(const char *name);
/* Whether another step does to `field` just what this one does to its input. */
bool setup_is_repeated_for(const stoker_setup *setup, const char *field);
/* Fails if a batch would have boxes or points of an unknown format that a step has left behind. */
stoker_status plan_check_unsettled(const plan *built, stoker_error **error);
/* Finds what stoker_setup_companion() gives. */
stoker_status plan_list_companions(stoker_setup *setup, const char *followed, stoker_error **error);

/* An argument of a step that may not have been set up, or NULL. */
const char *step_string(const plan_step *step, const char *name);
bool value_is_written_by(const plan_value *value, const char *operator_name);
/* What is known of a value that is one of two. */
value_scale scale_of_either(value_scale one, value_scale other);
/* The place of a name in the list, or its count. */
size_t value_list_find(const value_list *list, const char *name);
/* NULL if the list has none. */
plan_value *value_named(const value_list *list, const char *name);
stoker_status plan_list_add(plan *built, value_list *list, plan_value *value, stoker_error **error);
/* Makes a value and adds it to `list`. */
stoker_status plan_add_value(plan *built, value_list *list, const char *name,
                             const stoker_tensor *declared, stoker_error **error);

/* Makes `start` a plan of the first steps, with the fields that exist while `built` is being set
 * up. They share their values, so plan_start_free() must come before any more of that. */
stoker_status plan_start(plan *start, const plan *built, size_t step_count, stoker_error **error);
void plan_start_free(plan *start);

/* The index of the sample that the samplers put at a place. */
int64_t plan_pick(const plan *built, uint64_t seed, int64_t epoch, int64_t place);
/* Of the reader's data and the samplers' choices. */
uint64_t plan_fingerprint(const plan *built);
/* Fails a sample whose value a sampler could not read, even if no field has that column. */
stoker_status plan_check_columns(const plan *built, int64_t index, arena *scratch,
                                 stoker_error **error);

/* A sample's name, to free(); NULL without memory or without a reader. */
char *plan_key(const plan *built, int64_t index);
/* Names a step, which may be NULL, and a sample in an error. */
void plan_blame(const plan *built, const plan_step *step, int64_t index, stoker_error **error);
void plan_explain(const plan *built, buffer *text);

static inline bool step_moves_pixels(const plan_step *step)
{
    const stoker_operator *op = &step->known->op;
    return op->decoder || op->region || op->value_map || step->looks_up;
}

static inline bool step_is_described(const plan_step *step)
{
    return step->known->op.warp || step->known->op.erase || step->known->op.mix;
}

static inline bool step_does_work(const plan_step *step)
{
    return step_moves_pixels(step) || step_is_described(step) || step->known->op.reader ||
           step->known->op.run;
}

static inline bool value_is_dense(const plan_value *value)
{
    return value->per_batch ||
           (value->declared.dtype != STOKER_TEXT && stoker_tensor_count(&value->declared) >= 0);
}

/* Its rows are made one by one, but have one shape, and a finished batch has them in one tensor. */
bool value_is_stacked(const plan_value *value);

#endif
