/* A fuzz target: loader states. One that loads must give a batch or an epoch's end. */
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static stoker_loader *loader;
    static const char list[] = "a.pgm 0\na.pgm 1\na.pgm 2\na.pgm 3\na.pgm 4\n";
    if (!loader) {
        stoker_pipeline *pipeline;
        const stoker_loader_options options = {sizeof options, .batch_size = 2, .threads = 1,
                                               .world_size = 2};
        put_file("list", list, sizeof list - 1);
        insist(stoker_pipeline_recipe("read", "list", &pipeline, NULL) == STOKER_OK &&
                   stoker_loader_open(pipeline, &options, &loader, NULL) == STOKER_OK,
               "the data set opens");
        stoker_pipeline_release(pipeline);
    }
    char *text = as_text(data, size), *saved = NULL;
    stoker_error *error = NULL;
    stoker_batch *batch = NULL;
    if (checked(stoker_loader_load_state(loader, text, &error), &error) == STOKER_OK) {
        insist(stoker_loader_state(loader, &saved, NULL) == STOKER_OK &&
                   stoker_loader_load_state(loader, saved, NULL) == STOKER_OK,
               "the state is saved and loads again");
        stoker_status status =
            checked(stoker_loader_next(loader, STOKER_FOREVER, &batch, &error), &error);
        insist(status == STOKER_OK || status == STOKER_END || status == STOKER_INVALID,
               "the loader goes on, unless no epoch is left");
    }
    stoker_batch_release(batch);
    stoker_free(saved);
    free(text);
    return 0;
}
