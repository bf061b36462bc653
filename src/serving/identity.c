/* One number for a pipeline and its data, by which a client knows a restarted server again. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "serving/server.h"

static char *no_path(const char *folder, const char *path)
{
    (void)folder, (void)path;
    return strdup("");
}

static char *file_name(const char *folder, const char *path)
{
    (void)folder;
    const char *slash = strrchr(path, '/');
    return strdup(slash ? slash + 1 : path);
}

/* A reader's paths are left out, as its fingerprint stands for what is in them. */
static bool hash_steps(const stoker_pipeline *pipeline, uint64_t *hash)
{
    for (; pipeline; pipeline = pipeline->before) {
        const stoker_operator *op = &pipeline->known->op;
        json_t *arguments = json_deep_copy(pipeline->arguments);
        char *text = arguments && pipeline_change_paths(pipeline->known, arguments, "",
                                                        op->reader ? no_path : file_name)
                         ? json_dumps(arguments, JSON_SORT_KEYS | JSON_COMPACT)
                         : NULL;
        json_decref(arguments);
        if (!text)
            return false;
        *hash = hash_string(hash_string(*hash, op->name), text);
        free(text);
        for (size_t i = 0; i < pipeline->extras.part_count; i++) {
            if (!hash_steps(pipeline->extras.parts[i], hash))
                return false;
        }
    }
    *hash = hash_string(*hash, "");
    return true;
}

bool server_identity(stoker_loader *loader, uint64_t *identity)
{
    assert(loader->identified);
    uint64_t hash = hash_number(HASH_START, loader->fingerprint);
    hash = hash_number(hash_number(hash, loader->plan.samples), loader->plan.data_set.sample_count);
    for (int i = 0; i < PROBES; i++)
        hash = hash_number(hash, loader->probes[i]);
    for (int i = 0; i < PROBES; i++)
        hash = loader->labels[i] ? hash_number(hash, loader->labels[i]) : hash;
    *identity = hash;
    return hash_steps(loader->plan.pipeline, identity);
}
