/* The parameters and the setup that read_lmdb and read_leveldb share. */
#include "base/error.h"
#include "operators/read/container_reader.h"

static const char *const database_formats[] = {"auto", "caffe", "caffe2", "raw", "numbered", NULL};

const stoker_parameter database_parameters[] = {
    {STOKER_PARAMETER("path", PATH, "The database's folder; or several, or a pattern."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("format", CHOICE,
                      "What a value is: Caffe's Datum, Caffe2's TensorProtos, or the data itself. "
                      "With numbered, an LMDB's keys such as image-000000001 and label-000000001 "
                      "are one sample. auto goes by a few values, and by the key num-samples."),
     .choices = database_formats, .default_json = "\"auto\""},
    {STOKER_PARAMETER("prefix", STRING, "Only keys that start with this are samples.")},
    {STOKER_PARAMETER("bgr", BOOL,
                      "Pixels that are not encoded are in OpenCV's order, and are made RGB."),
     .default_json = "false"},
    CONTAINER_PARAMETERS("Where each field comes from: data, label or float_data in a Datum, and a "
                         "tensor's name or number in TensorProtos, or what a numbered key starts "
                         "with. By default data and any label."),
    {0},
};

stoker_status database_setup(container_reader *self, const container_format *format,
                             stoker_setup *setup, stoker_error **error)
{
    const record_schema *const schemas[] = {NULL, &datum_schema, &tensor_protos_schema, &raw_schema,
                                            &numbered_schema};
    self->shards.options.prefix = stoker_setup_string(setup, "prefix", 0);
    for (size_t i = 0; i < MOST_CONTAINER_FIELDS; i++)
        self->fields[i].bgr = stoker_setup_int(setup, "bgr", 0);
    const record_schema *schema = schemas[stoker_setup_int(setup, "format", 0)];
    if (schema == &numbered_schema && format != &lmdb_format)
        return FAIL_INVALID(error, "the format \"numbered\" is for read_lmdb only");
    return container_setup(self, format, schema, setup, error);
}
