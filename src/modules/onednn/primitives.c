/* Makes, runs and frees one primitive. oneDNN's own cache keeps the code that it generates. */
#include "primitives.h"

#include <string.h>

/* Version 3 made descriptions of memory opaque, and dropped those of operations. */
#if DNNL_VERSION_MAJOR >= 3
typedef dnnl_memory_desc_t layout;
typedef const_dnnl_memory_desc_t layout_view;
#define VIEW(layout) (layout)
#define layout_from_strides dnnl_memory_desc_create_with_strides
#define layout_from_tag dnnl_memory_desc_create_with_tag
#define layout_free dnnl_memory_desc_destroy
#define NO_LAYOUT NULL
#else
typedef dnnl_memory_desc_t layout;
typedef const dnnl_memory_desc_t *layout_view;
#define VIEW(layout) (&(layout))
#define layout_from_strides dnnl_memory_desc_init_by_strides
#define layout_from_tag dnnl_memory_desc_init_by_tag
#define layout_free(layout) (void)(layout)
#define NO_LAYOUT ((layout){0})
#endif

enum { SOURCE, TARGET, WEIGHTS, OPERANDS };

static bool describe(const array *values, layout *made)
{
    return layout_from_strides(made, values->rank, values->shape, dnnl_f32, values->strides) ==
           dnnl_success;
}

static bool is_reference(const_dnnl_primitive_desc_t plan)
{
    const char *name = "";
    dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, (void *)&name);
    return strncmp(name, "ref", 3) == 0 || strstr(name, "gemm:");
}

/* The operands are in the layouts that the plan has for them. */
static bool execute(dnnl_engine_t engine, const_dnnl_primitive_desc_t plan,
                    const float *const data[OPERANDS])
{
    static const int roles[OPERANDS] = {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_WEIGHTS};
    static const dnnl_query_t queries[OPERANDS] = {dnnl_query_src_md, dnnl_query_dst_md,
                                                   dnnl_query_weights_md};
    const int count = data[WEIGHTS] ? OPERANDS : WEIGHTS;
    dnnl_exec_arg_t arguments[OPERANDS] = {0};
    dnnl_primitive_t primitive = NULL;
    dnnl_stream_t stream = NULL;
    bool done = dnnl_primitive_create(&primitive, plan) == dnnl_success &&
                dnnl_stream_create(&stream, engine, dnnl_stream_default_flags) == dnnl_success;
    for (int i = 0; done && i < count; i++) {
        arguments[i].arg = roles[i];
        done = dnnl_memory_create(&arguments[i].memory,
                                  dnnl_primitive_desc_query_md(plan, queries[i], 0), engine,
                                  (void *)data[i]) == dnnl_success;
    }
    done = done && dnnl_primitive_execute(primitive, stream, count, arguments) == dnnl_success &&
           dnnl_stream_wait(stream) == dnnl_success;
    for (int i = 0; i < count; i++)
        dnnl_memory_destroy(arguments[i].memory);
    dnnl_stream_destroy(stream);
    dnnl_primitive_destroy(primitive);
    return done;
}

static bool reorder(dnnl_engine_t engine, const array *source, layout_view wanted,
                    const float *target)
{
    layout from = NO_LAYOUT;
    dnnl_primitive_desc_t plan = NULL;
    bool done = describe(source, &from) &&
                dnnl_reorder_primitive_desc_create(&plan, VIEW(from), engine, wanted, engine,
                                                   NULL) == dnnl_success &&
                execute(engine, plan, (const float *[OPERANDS]){source->data, target});
    dnnl_primitive_desc_destroy(plan);
    layout_free(from);
    return done;
}

bool run_reorder(dnnl_engine_t engine, const array *source, const array *target)
{
    layout to = NO_LAYOUT;
    bool done = describe(target, &to) && reorder(engine, source, VIEW(to), target->data);
    layout_free(to);
    return done;
}

static bool plan_resampling(dnnl_engine_t engine, layout_view from, layout_view to,
                            dnnl_primitive_desc_t *plan)
{
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_resampling_forward_primitive_desc_create(plan, engine, dnnl_forward_inference,
                                                         dnnl_resampling_linear, NULL, from, to,
                                                         NULL) == dnnl_success;
#else
    dnnl_resampling_desc_t operation;
    return dnnl_resampling_forward_desc_init(&operation, dnnl_forward_inference,
                                             dnnl_resampling_linear, NULL, from,
                                             to) == dnnl_success &&
           dnnl_primitive_desc_create(plan, &operation, NULL, engine, NULL) == dnnl_success;
#endif
}

bool run_resampling(dnnl_engine_t engine, const array *source, const array *target)
{
    layout from = NO_LAYOUT, to = NO_LAYOUT;
    dnnl_primitive_desc_t plan = NULL;
    bool done = describe(source, &from) && describe(target, &to) &&
                plan_resampling(engine, VIEW(from), VIEW(to), &plan) && !is_reference(plan) &&
                execute(engine, plan, (const float *[OPERANDS]){source->data, target->data});
    dnnl_primitive_desc_destroy(plan);
    layout_free(from);
    layout_free(to);
    return done;
}

static bool plan_convolution(dnnl_engine_t engine, layout_view from, layout_view weights,
                             layout_view to, const dnnl_dims_t gaps, dnnl_primitive_desc_t *plan)
{
    static const dnnl_dims_t steps = {1, 1}, padding = {0};
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_convolution_forward_primitive_desc_create(
               plan, engine, dnnl_forward_inference, dnnl_convolution_direct, from, weights, NULL,
               to, steps, gaps, padding, padding, NULL) == dnnl_success;
#else
    dnnl_convolution_desc_t operation;
    return dnnl_dilated_convolution_forward_desc_init(
               &operation, dnnl_forward_inference, dnnl_convolution_direct, from, weights, NULL, to,
               steps, gaps, padding, padding) == dnnl_success &&
           dnnl_primitive_desc_create(plan, &operation, NULL, engine, NULL) == dnnl_success;
#endif
}

bool run_convolution(dnnl_engine_t engine, const array *source, const array *weights, float *spare,
                     const dnnl_dims_t gaps, const array *target)
{
    layout from = NO_LAYOUT, to = NO_LAYOUT, any = NO_LAYOUT;
    dnnl_primitive_desc_t plan = NULL;
    bool done = describe(source, &from) && describe(target, &to) &&
                layout_from_tag(&any, weights->rank, weights->shape, dnnl_f32,
                                dnnl_format_tag_any) == dnnl_success &&
                plan_convolution(engine, VIEW(from), VIEW(any), VIEW(to), gaps, &plan) &&
                !is_reference(plan);
    layout_view chosen = done ? dnnl_primitive_desc_query_md(plan, dnnl_query_weights_md, 0) : NULL;
    done = done &&
           dnnl_memory_desc_get_size(chosen) <=
               weights->shape[0] * weights->strides[0] * sizeof(float) &&
           reorder(engine, weights, chosen, spare) &&
           execute(engine, plan, (const float *[OPERANDS]){source->data, target->data, spare});
    dnnl_primitive_desc_destroy(plan);
    layout_free(from);
    layout_free(to);
    layout_free(any);
    return done;
}
