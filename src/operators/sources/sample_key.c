/* sample_key: the sample's name as a field. */
#include <stdlib.h>

#include "operators/tensor/common.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    if (!setup_has_reader(setup))
        return FAIL_INVALID(error, "a sample in memory has no key");
    stoker_tensor text = {sizeof text, .dtype = STOKER_TEXT, .rank = 1, .shape = {STOKER_VARIES}};
    return stoker_setup_output(setup, NULL, &text, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    char *key = sample_key(sample);
    if (!key)
        return FAIL_MEMORY(error);
    int64_t length = (int64_t)strlen(key);
    const stoker_tensor *output;
    stoker_status status = text_is_utf8(key, length)
                               ? stoker_sample_output(sample, 0, &length, &output, error)
                               : FAIL_SAMPLE(error, "the key is not UTF-8, which text must be");
    if (status == STOKER_OK)
        memcpy(output->data, key, length);
    free(key);
    return status;
}

const stoker_operator sample_key_operator = {
    .size = sizeof(stoker_operator),
    .name = "sample_key",
    .doc = "Adds the sample's name, its path or record key, as text.",
    .output = "key",
    .setup = setup,
    .run = run,
};
