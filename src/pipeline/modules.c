/* Finding modules, and loading them by name or when one of their operators is first used. */
#include "pipeline/modules.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "base/tensor.h"
#include "io/path.h"
#include "io/text_file.h"
#include "pipeline/json.h"
#include "pipeline/known_modules.h"

#define LARGEST_MANIFEST_BYTES (64 * MIB)

/* Relative folders are left out, as they would let the working directory supply code. */
static void add_folder(json_t **folders, const char *folder, size_t length)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (length && folder[0] == '/')
        document_append(folders, json_stringn_nocheck(folder, length));
    else if (length && !atomic_flag_test_and_set(&warned))
        stoker_log(STOKER_LOG_WARNING,
                   "STOKER_MODULE_PATH: \"%.*s\" is left out, as it is not absolute", (int)length,
                   folder);
}

json_t *module_folders(void)
{
    json_t *folders = json_array();
    for (const char *rest = secure_getenv("STOKER_MODULE_PATH"); rest && *rest;) {
        size_t length = strcspn(rest, ":");
        add_folder(&folders, rest, length);
        rest += length + (rest[length] == ':');
    }
    static const char inside_library;
    Dl_info library;
    char path[PATH_MAX];
    if (!dladdr(&inside_library, &library) || library.dli_fname[0] != '/' ||
        !realpath(library.dli_fname, path))
        return folders;
    char *parent = path_folder(path);
    char *own = parent ? path_join(parent, MODULE_FOLDER) : NULL;
    document_append(&folders, json_string_nocheck(own));
    free(own);
    free(parent);
    return folders;
}

static int is_module(const struct dirent *file)
{
    return file->d_name[0] != '.' && strcmp(path_extension(file->d_name), "so") == 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

json_t *module_paths(void)
{
    json_t *folders = module_folders(), *names = json_object();
    json_t *paths = folders ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(folders); i++) {
        const char *folder = json_string_value(json_array_get(folders, i));
        struct dirent **files = NULL;
        int count = scandir(folder, &files, is_module, by_name);
        if (count < 0 && errno == ENOMEM)
            document_append(&paths, NULL);
        for (int file = 0; file < count; file++) {
            const char *name = files[file]->d_name;
            char *path = path_join(folder, name);
            /* An earlier folder's module hides a later one of the same name. */
            if (!json_object_get(names, name))
                document_append(&paths, json_string_nocheck(path));
            if (json_object_set_new_nocheck(names, name, json_true()) != 0)
                document_append(&paths, NULL);
            free(path);
            free(files[file]);
        }
        free(files);
    }
    json_decref(names);
    json_decref(folders);
    return paths;
}

json_t *module_manifest(const char *path)
{
    char *name = text_format("%.*sjson", (int)(path_extension(path) - path), path);
    char *text = NULL;
    json_t *manifest = NULL;
    if (name && text_file_read(name, LARGEST_MANIFEST_BYTES, &text, NULL) == STOKER_OK)
        document_parse(text, &manifest, NULL);
    free(text);
    free(name);
    bool sound = json_is_array(manifest);
    for (size_t i = 0; i < json_array_size(manifest); i++)
        sound &= json_is_string(json_object_get(json_array_get(manifest, i), "name"));
    if (sound)
        return manifest;
    json_decref(manifest);
    return NULL;
}

static stoker_status add_operators(void *handle, const char *path, stoker_module *module,
                                   stoker_error **error)
{
    const stoker_module *(*describe)(void);
    *(void **)&describe = dlsym(handle, "stoker_module_entry");
    const stoker_module *given = describe ? describe() : NULL;
    if (!given)
        return FAIL(error, STOKER_UNAVAILABLE, "it has no stoker_module_entry");
    if (!record_read(module, sizeof *module, given, offsetof(stoker_module, start)) ||
        module->abi != STOKER_MODULE_ABI)
        return FAIL(error, STOKER_UNAVAILABLE, "it was built for another version of Stoker");
    const entry *first;
    TRY(registry_list(&first, error));
    for (size_t i = 0; module->operators && module->operators[i]; i++)
        TRY(registry_add(module->operators[i], path, error));
    return STOKER_OK;
}

static stoker_status open_module(const char *path, stoker_module *module, stoker_error **error)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return FAIL(error, STOKER_UNAVAILABLE, "module %s does not load: %s", path, dlerror());
    stoker_status status = add_operators(handle, path, module, error);
    if (status != STOKER_OK)
        error_prefix(error, "module %s", path);
    dlclose(handle);
    return status;
}

stoker_status module_load(const char *path, stoker_error **error)
{
    stoker_module module;
    return open_module(path, &module, error);
}

bool module_is_loaded(const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return handle != NULL;
}

static stoker_status start_module(const char *path, stoker_error **error)
{
    stoker_module module;
    TRY(open_module(path, &module, error));
    stoker_status status = module.start ? module.start(error) : STOKER_OK;
    if (status != STOKER_OK)
        error_prefix(error, "module %s", path);
    return status;
}

static bool is_named(const char *path, const char *name)
{
    const char *file = strrchr(path, '/') + 1;
    size_t length = strlen(name);
    return strncmp(file, name, length) == 0 && strcmp(file + length, ".so") == 0;
}

stoker_status stoker_load_module(const char *name, stoker_error **error)
{
    if (!name || !*name || strchr(name, '/'))
        return FAIL_INVALID(error, "give a module's name, such as \"glog\"; to load one from "
                                   "another folder, put that in STOKER_MODULE_PATH");
    json_t *paths = module_paths();
    if (!paths)
        return FAIL_MEMORY(error);
    const char *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        found = is_named(path, name) ? path : NULL;
    }
    stoker_status status =
        found ? start_module(found, error) : missing_module(known_modules, name, error);
    json_decref(paths);
    return status;
}

void module_try_load(const char *path)
{
    stoker_error *error = NULL;
    if (module_load(path, &error) != STOKER_OK)
        stoker_log(STOKER_LOG_WARNING, "%s", stoker_error_message(error));
    stoker_error_free(error);
}

/* Loads the first module whose manifest has the name; failing that, those with no manifest. */
static stoker_status load_provider(suggestion *wanted, stoker_error **error)
{
    json_t *paths = module_paths(), *unlisted = paths ? json_array() : NULL;
    const char *provider = NULL;
    for (size_t i = 0; !provider && i < json_array_size(paths); i++) {
        json_t *path = json_array_get(paths, i);
        json_t *manifest = module_manifest(json_string_value(path));
        if (!manifest)
            document_append(&unlisted, json_incref(path));
        for (size_t k = 0; k < json_array_size(manifest); k++) {
            const char *name =
                json_string_value(json_object_get(json_array_get(manifest, k), "name"));
            if (strcmp(name, wanted->word) == 0)
                provider = json_string_value(path);
            else
                suggestion_offer(wanted, name);
        }
        json_decref(manifest);
    }
    stoker_status status = provider   ? module_load(provider, error)
                           : unlisted ? STOKER_OK
                                      : FAIL_MEMORY(error);
    for (size_t i = 0; !provider && i < json_array_size(unlisted) && !registry_find(wanted->word);
         i++)
        module_try_load(json_string_value(json_array_get(unlisted, i)));
    json_decref(unlisted);
    json_decref(paths);
    return status;
}

stoker_status operator_find(const char *name, const entry **found, stoker_error **error)
{
    const entry *known;
    suggestion wanted = {.word = name};
    TRY(registry_list(&known, error));
    if (!registry_find(name))
        TRY(load_provider(&wanted, error));
    *found = registry_find(name);
    if (*found)
        return STOKER_OK;
    TRY(registry_list(&known, error));
    for (; known; known = known->next)
        suggestion_offer(&wanted, known->op.name);
    return missing_operator(known_modules, name, wanted.hint, error);
}

__attribute__((constructor)) static void offer_loader(void)
{
    host_set_loader(stoker_load_module);
}
