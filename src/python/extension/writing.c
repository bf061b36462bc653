/* The calls that write a data set or its seek index. */
#include "extension.h"

static bool read_packing(PyObject *packing, stoker_pack_options *options)
{
    const char *folder;
    long long shard_samples, shard_bytes;
    int format, encoding, quality, lossless, overwrite;
    if (!PyArg_ParseTuple(packing, "yiiLLipp", &folder, &format, &encoding, &shard_samples,
                          &shard_bytes, &quality, &lossless, &overwrite))
        return false;
    *options = (stoker_pack_options){.size = sizeof *options,
                                     .folder = folder,
                                     .format = format,
                                     .encoding = encoding,
                                     .shard_samples = shard_samples,
                                     .shard_bytes = shard_bytes,
                                     .quality = quality,
                                     .lossless = lossless,
                                     .overwrite = overwrite};
    return true;
}

PyObject *write_pack(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    PyObject *packing, *opening;
    stoker_pipeline *pipeline;
    stoker_loader_options loading;
    stoker_pack_options options;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &opening, &PyTuple_Type, &packing) ||
        !loader_read_options(opening, keywords, &pipeline, &loading) ||
        !read_packing(packing, &options))
        return NULL;
    int64_t samples = 0;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_pack(pipeline, &loading, &options, &samples, &error));
    return status == STOKER_OK ? PyLong_FromLongLong(samples) : loader_raise(status, error);
}

PyObject *write_seek_index(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    stoker_pipeline *pipeline;
    stoker_loader_options loading;
    if (!loader_read_options(arguments, keywords, &pipeline, &loading))
        return NULL;
    char *json = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_write_seek_index(pipeline, &loading, &json, &error));
    return status == STOKER_OK ? result_text(status, json, NULL) : loader_raise(status, error);
}
