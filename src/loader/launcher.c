/* What torchrun, MPI and Slurm tell a process about its rank. */
#include "loader/launcher.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

typedef struct launcher {
    const char *rank, *world_size;
} launcher;

/* The innermost comes first: torchrun under srun inherits Slurm's variables. SLURM_NTASKS would
 * not do, since a batch script has that too and is a single process. */
static const launcher launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static const char *text_of(const char *name)
{
    const char *text = getenv(name);
    return text ? text : "";
}

/* -1 unless the variable is a whole number. */
static int32_t number_of(const char *name)
{
    const char *text = text_of(name);
    char *end;
    long long number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && number <= INT32_MAX ? (int32_t)number : -1;
}

static const launcher *find_launcher(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (*text_of(launchers[i].world_size))
            return &launchers[i];
    }
    return NULL;
}

int32_t launcher_world_size(void)
{
    const launcher *found = find_launcher();
    return found ? (int32_t)maximum(0, number_of(found->world_size)) : 0;
}

stoker_status launcher_find_rank(int32_t *rank, int32_t *world_size, stoker_error **error)
{
    const launcher *found = find_launcher();
    *world_size = found ? number_of(found->world_size) : 1;
    bool alone = !found || (*world_size == 1 && !*text_of(found->rank));
    *rank = alone ? 0 : number_of(found->rank);
    if (alone || (*rank >= 0 && *rank < *world_size))
        return STOKER_OK;
    return FAIL_INVALID(error, "cannot find this process's rank: %s is \"%s\", and %s is \"%s\"",
                        found->world_size, text_of(found->world_size), found->rank,
                        text_of(found->rank));
}
