/* Loads an epoch of training batches: cc load.c $(pkg-config --cflags --libs stoker) */
#include <stdio.h>
#include <stoker/stoker.h>

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : "photos";
    stoker_loader_options options = {.size = sizeof options, .batch_size = 64, .shuffle = true};
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    stoker_error *error = NULL;

    if (stoker_pipeline_recipe("imagenet-train", folder, &pipeline, &error) == STOKER_OK &&
        stoker_loader_open(pipeline, &options, &loader, &error) == STOKER_OK) {
        while (stoker_loader_next(loader, STOKER_FOREVER, &batch, &error) == STOKER_OK) {
            const stoker_tensor *images = stoker_batch_dense(batch, "image");
            const float *values = images->data;
            printf("%d images, %s, from %g\n", (int)images->shape[0], images->layout, values[0]);
            stoker_batch_release(batch);
        }
    }
    int failed = error != NULL;
    if (failed)
        fprintf(stderr, "%s\n", stoker_error_message(error));
    stoker_error_free(error);
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    return failed;
}
