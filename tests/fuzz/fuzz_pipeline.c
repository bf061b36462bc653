/* A fuzz target: pipeline files. One that loads must be saved as one that loads the same. */
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    put_file("input", data, size);
    stoker_error *error = NULL;
    stoker_pipeline *first = NULL, *second = NULL;
    char *saved = NULL, *again = NULL;
    if (checked(stoker_pipeline_load("input", &first, &error), &error) == STOKER_OK &&
        checked(stoker_pipeline_to_json(first, &saved, &error), &error) == STOKER_OK) {
        insist(stoker_pipeline_from_json(saved, &second, NULL) == STOKER_OK &&
                   stoker_pipeline_to_json(second, &again, NULL) == STOKER_OK &&
                   strcmp(saved, again) == 0,
               "saving loses nothing");
    }
    stoker_free(saved);
    stoker_free(again);
    stoker_pipeline_release(first);
    stoker_pipeline_release(second);
    return 0;
}
