/* The field numbers of Caffe's Datum and of Caffe2's TensorProtos. */
#ifndef STOKER_DATASETS_CONTAINERS_CAFFE_H
#define STOKER_DATASETS_CONTAINERS_CAFFE_H

enum {
    DATUM_CHANNELS = 1,
    DATUM_HEIGHT = 2,
    DATUM_WIDTH = 3,
    DATUM_DATA = 4,
    DATUM_LABEL = 5,
    DATUM_FLOATS = 6,
    DATUM_ENCODED = 7
};

enum { PROTOS_TENSOR = 1 };

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 3,
    TENSOR_INT32S = 4,
    TENSOR_BYTES = 5,
    TENSOR_STRINGS = 6,
    TENSOR_NAME = 7,
    TENSOR_DOUBLES = 9,
    TENSOR_INT64S = 10
};

/* The values of TENSOR_TYPE. Those from BOOL to INT16 are stored as INT32 is. */
enum {
    CAFFE2_FLOAT = 1,
    CAFFE2_INT32 = 2,
    CAFFE2_BYTE = 3,
    CAFFE2_STRING = 4,
    CAFFE2_BOOL = 5,
    CAFFE2_INT16 = 9,
    CAFFE2_INT64 = 10,
    CAFFE2_DOUBLE = 13
};

#endif
