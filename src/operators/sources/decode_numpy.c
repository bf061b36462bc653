/* decode_numpy: the bytes of a .npy or .npz file to its array. */
#include "datasets/arrays/npz.h"
#include "operators/sources/array_file.h"

static stoker_status find(const array_file *self, const source *bytes, stored_array *found,
                          stoker_error **error)
{
    npz_array inside;
    TRY(npz_find(bytes, (npz_choice){self->part_name, "array", false}, &inside, error));
    found->array = inside.array;
    found->unpacked = inside.unpacked;
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((array_file *)state)->find = find;
    ((array_file *)state)->part_name = stoker_setup_string(setup, "array", 0);
    return array_file_setup(state, setup, error);
}

static const stoker_parameter parameters[] = {
    {ARRAY_SHAPE_PARAMETER},
    {LAYOUT_PARAMETER("A capital letter for each axis, such as \"DHW\".")},
    {ARRAY_DTYPE_PARAMETER},
    {STOKER_PARAMETER("array", STRING, "The array to take from a .npz file that has several.")},
    {0},
};

const stoker_operator decode_numpy_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_numpy",
    .doc = "Decodes the bytes of a .npy or .npz file, from any reader or from load_file.\n\n"
           "It takes the files that read_numpy does, and equals numpy.load. The first sound sample "
           "fixes dtype and rank, unless the parameters do.",
    .input = "data",
    .parameters = parameters,
    .extensions = (const char *const[]){"npy", "npz", NULL},
    .state_size = sizeof(array_file),
    .setup = setup,
    .run = array_file_run,
};
