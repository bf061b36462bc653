/* Prints the shape of a folder's first picture, in the C that is also C++. */
#include <stdio.h>
#include <stoker/operator.h>
#include <stoker/stoker.h>
#include <string.h>

int main(int argc, char **argv)
{
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    stoker_error *error = NULL;
    stoker_loader_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.batch_size = 1;

    stoker_step *reader = stoker_step_new("read_folder");
    stoker_step_set_string(reader, "root", argv[argc - 1]);
    if (stoker_pipeline_append(&pipeline, reader, &error) ||
        stoker_pipeline_append(&pipeline, stoker_step_new("decode_image"), &error) ||
        stoker_loader_open(pipeline, &options, &loader, &error) ||
        stoker_loader_batch(loader, 0, 0, &batch, &error)) {
        fprintf(stderr, "%s\n", stoker_error_message(error));
        return 1;
    }
    const int64_t *shape = stoker_batch_ragged(batch, "image", 0)->shape;
    printf("%d x %d x %d\n", (int)shape[0], (int)shape[1], (int)shape[2]);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    return 0;
}
