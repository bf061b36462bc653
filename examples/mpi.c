/* Shares an epoch out among MPI's ranks, and finds the mean of all pixels:
 *     mpicc mpi.c $(pkg-config --cflags --libs stoker) && mpirun -n 4 ./a.out photos */
#include <mpi.h>
#include <stdio.h>
#include <stoker/stoker.h>

enum { SAMPLES, VALUES, SUM, TOTALS };

/* Filler rows, which keep the ranks in step, are not valid. */
static void add_batch(const stoker_batch *batch, double totals[TOTALS])
{
    const stoker_tensor *images = stoker_batch_dense(batch, "image");
    const bool *valid = stoker_batch_dense(batch, "valid")->data;
    const float *values = images->data;
    int64_t row_values = stoker_tensor_count(images) / images->shape[0];
    for (int64_t row = 0; row < images->shape[0]; row++) {
        for (int64_t i = 0; valid[row] && i < row_values; i++)
            totals[SUM] += values[row * row_values + i];
        totals[SAMPLES] += valid[row];
        totals[VALUES] += valid[row] ? (double)row_values : 0;
    }
}

int main(int argc, char **argv)
{
    /* Stoker has threads, but they make no MPI calls. */
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    const char *folder = argc > 1 ? argv[1] : "photos";
    stoker_loader_options options = {
        .size = sizeof options, .batch_size = 8, .rank = STOKER_RANK_AUTO};
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    stoker_error *error = NULL;
    double totals[TOTALS] = {0};

    if (stoker_pipeline_recipe("imagenet-val", folder, &pipeline, &error) == STOKER_OK &&
        stoker_loader_open(pipeline, &options, &loader, &error) == STOKER_OK) {
        /* All ranks take the same number of steps, so each step may hold a collective. */
        while (stoker_loader_next(loader, STOKER_FOREVER, &batch, &error) == STOKER_OK) {
            double step[TOTALS] = {0};
            add_batch(batch, step);
            stoker_batch_release(batch);
            MPI_Allreduce(MPI_IN_PLACE, step, TOTALS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            for (int i = 0; i < TOTALS; i++)
                totals[i] += step[i];
        }
    }
    if (error) {
        fprintf(stderr, "%s\n", stoker_error_message(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (stoker_loader_rank(loader) == 0) {
        printf("%.0f samples on %d ranks, mean %.9f\n", totals[SAMPLES],
               stoker_loader_world_size(loader), totals[SUM] / totals[VALUES]);
    }
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    MPI_Finalize();
    return 0;
}
