/* Describes a sample's fields as a Parquet schema, and as features of the datasets package. */
#include <jansson.h>
#include <stdlib.h>

#include "base/tensor.h"
#include "codecs/image.h"
#include "pipeline/json.h"
#include "tools/pack/parquet_writer.h"

static const char *const media_names[] = {"data", "image", "audio", "video"};
static const char *const media_features[] = {NULL, "Image", "Audio", "Video"};

static column_media media_of(const stoker_tensor *bytes, const char *source)
{
    static const char *const sounds[] = {"wav", "flac", "ogg",  "oga", "mp3", "opus", "m4a",
                                         "aac", "aif",  "aiff", "au",  "sph", "wma",  NULL};
    static const char *const videos[] = {"mp4", "m4v", "mov", "mkv", "webm", "avi", "ogv", NULL};
    if (image_is_recognised(bytes->data, bytes->shape[0]))
        return MEDIA_IMAGE;
    const char *extension = packed_extension(span_of(bytes->data, bytes->shape[0]), source);
    return text_find(sounds, extension) >= 0   ? MEDIA_AUDIO
           : text_find(videos, extension) >= 0 ? MEDIA_VIDEO
                                               : MEDIA_UNTOLD;
}

packed_column *parquet_choose_columns(const packed_sample *sample, const stoker_loader *loader,
                                      arena *memory)
{
    packed_column *columns = arena_take(memory, sample->field_count * sizeof *columns);
    for (size_t i = 0; columns && i < sample->field_count; i++) {
        const stoker_tensor *tensor = &sample->fields[i].tensor;
        const bool is_bytes = tensor->rank == 1 && tensor->dtype == STOKER_UINT8;
        const bool is_data = strcmp(sample->fields[i].name, "data") == 0;
        packed_column *each = &columns[i];
        *each = (packed_column){sample->fields[i].name, .dtype = tensor->dtype,
                                .is_string = is_bytes || tensor->dtype == STOKER_TEXT};
        each->depth = tensor->rank - each->is_string;
        each->media = is_bytes ? media_of(tensor, is_data ? sample->source : "") : MEDIA_UNTOLD;
        each->has_classes = (!strcmp(each->name, "label") || !strcmp(each->name, "box_labels")) &&
                            tensor->dtype == STOKER_INT64 && stoker_loader_class_count(loader);
        bool is_free = is_data;
        for (size_t other = 0; other < sample->field_count; other++)
            is_free &= strcmp(sample->fields[other].name, media_names[each->media]) != 0;
        each->name = arena_string(memory, is_free ? media_names[each->media] : each->name);
        if (!each->name)
            return NULL;
    }
    return columns;
}

physical_type parquet_physical_type(const packed_column *of)
{
    const bool is_wide = stoker_dtype_size(of->dtype) == 8;
    if (of->is_string || of->dtype == STOKER_BOOL)
        return of->is_string ? PARQUET_BYTE_ARRAY : PARQUET_BOOLEAN;
    if (dtype_is_float(of->dtype))
        return is_wide ? PARQUET_DOUBLE : PARQUET_FLOAT;
    return is_wide ? PARQUET_INT64 : PARQUET_INT32;
}

/* Or -1. Every reader understands these older marks. */
static int converted_type(stoker_dtype dtype)
{
    const char *name = stoker_dtype_name(dtype);
    const size_t size = stoker_dtype_size(dtype);
    if (dtype == STOKER_TEXT)
        return CONVERTED_UTF8;
    if (name[0] == 'u')
        return CONVERTED_UINT_8 + __builtin_ctzl(size);
    return name[0] == 'i' && size <= 2 ? CONVERTED_INT_8 + __builtin_ctzl(size) : -1;
}

/* Each number that is -1 is left out. */
static void add_element(buffer *footer, const char *name, int repetition, int physical,
                        int64_t children, int converted)
{
    int last = 0;
    if (physical >= 0)
        thrift_add_integer(footer, &last, ELEMENT_TYPE, THRIFT_I32, physical);
    if (repetition >= 0)
        thrift_add_integer(footer, &last, ELEMENT_REPETITION, THRIFT_I32, repetition);
    thrift_add_binary(footer, &last, ELEMENT_NAME, span_of_text(name));
    if (children >= 0)
        thrift_add_integer(footer, &last, ELEMENT_NUM_CHILDREN, THRIFT_I32, children);
    if (converted >= 0)
        thrift_add_integer(footer, &last, ELEMENT_CONVERTED_TYPE, THRIFT_I32, converted);
    thrift_end_struct(footer);
}

void parquet_add_schema(buffer *footer, int *last, const packed_column *columns, size_t count)
{
    size_t elements = 1;
    for (size_t i = 0; i < count; i++)
        elements += columns[i].media ? 3 : 1 + 2 * columns[i].depth;
    thrift_add_list(footer, last, FILE_SCHEMA, THRIFT_STRUCT, elements);
    add_element(footer, "schema", -1, -1, (int64_t)count, -1);
    for (const packed_column *each = columns; each < columns + count; each++) {
        const char *name = each->media ? "bytes" : each->name;
        if (each->media)
            add_element(footer, each->name, PARQUET_OPTIONAL, -1, 2, -1);
        for (int i = 0; i < each->depth; i++, name = "element") {
            add_element(footer, name, PARQUET_OPTIONAL, -1, 1, CONVERTED_LIST);
            add_element(footer, "list", PARQUET_REPEATED, -1, 1, -1);
        }
        const bool is_bytes = each->is_string && each->dtype != STOKER_TEXT;
        add_element(footer, name, PARQUET_OPTIONAL, (int)parquet_physical_type(each), -1,
                    is_bytes ? -1 : converted_type(each->dtype));
        if (each->media)
            add_element(footer, "path", PARQUET_OPTIONAL, PARQUET_BYTE_ARRAY, -1, CONVERTED_UTF8);
    }
}

void parquet_add_path(buffer *chunk, int *last, const packed_column *of, bool is_path)
{
    thrift_add_list(chunk, last, META_PATH, THRIFT_BINARY, of->media ? 2 : 1 + 2 * of->depth);
    buffer_add_sized(chunk, span_of_text(of->name));
    if (of->media)
        buffer_add_sized(chunk, span_of_text(is_path ? "path" : "bytes"));
    for (int i = 0; i < of->depth; i++) {
        buffer_add_sized(chunk, span_of_text("list"));
        buffer_add_sized(chunk, span_of_text("element"));
    }
}

static json_t *class_names(const stoker_loader *loader)
{
    json_t *names = json_array();
    for (int64_t i = 0; names && i < stoker_loader_class_count(loader); i++) {
        if (json_array_append_new(names,
                                  document_label("%s", stoker_loader_class_name(loader, i)))) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

static json_t *feature_of(const packed_column *of, const stoker_loader *loader)
{
    if (of->media)
        return json_pack("{ss}", "_type", media_features[of->media]);
    const char *dtype = stoker_dtype_name(of->dtype);
    if (of->is_string)
        dtype = of->dtype == STOKER_TEXT ? "string" : "binary";
    else if (parquet_physical_type(of) == PARQUET_FLOAT)
        dtype = "float32";
    json_t *feature =
        of->has_classes ? json_pack("{so ss}", "names", class_names(loader), "_type", "ClassLabel")
                        : json_pack("{ss ss}", "dtype", dtype, "_type", "Value");
    for (int i = 0; i < of->depth; i++)
        feature = json_pack("{so ss}", "feature", feature, "_type", "Sequence");
    return feature;
}

void parquet_add_features(buffer *footer, int *last, const packed_column *columns, size_t count,
                          const stoker_loader *loader)
{
    json_t *features = json_object();
    for (size_t i = 0; i < count; i++)
        footer->failed |=
            json_object_set_new(features, columns[i].name, feature_of(&columns[i], loader)) != 0;
    json_t *root = json_pack("{s{so}}", "info", "features", features);
    char *text = json_dumps(root, JSON_COMPACT);
    footer->failed |= !text;
    int in_pair = 0;
    thrift_add_list(footer, last, FILE_KEY_VALUES, THRIFT_STRUCT, 1);
    thrift_add_binary(footer, &in_pair, PAIR_KEY, span_of_text(FEATURES_KEY));
    thrift_add_binary(footer, &in_pair, PAIR_VALUE, span_of_text(text ? text : ""));
    thrift_end_struct(footer);
    free(text);
    json_decref(root);
}
