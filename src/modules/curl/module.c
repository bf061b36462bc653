/* The storage driver for http(s)://, s3://, gs:// and hf://. */
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "modules/curl/object.h"
#include "modules/curl/secrets.h"
#include "modules/curl/url.h"

static storage_result locate_on_web(const char *path, location *place, storage_cause *cause)
{
    (void)cause;
    place->url = url_for_web(path);
    place->is_folder = place->url && !strchr(place->url, '?') && !strrchr(place->url, '/')[1];
    return place->url ? STORAGE_OK : STORAGE_NO_MEMORY;
}

static const store web_store = {.locate = locate_on_web};

storage_result locate(const char *path, location *place, storage_cause *cause)
{
    *place = (location){.store = curl_strnequal(path, "s3:", 3)   ? &s3_store
                                 : curl_strnequal(path, "gs:", 3) ? &gs_store
                                 : curl_strnequal(path, "hf:", 3) ? &hub_store
                                                                  : &web_store};
    return place->store->locate(path, place, cause);
}

void location_free(location *place)
{
    free(place->url);
    free(place->listing);
    free(place->bucket);
    free(place->key);
    free(place->name);
}

static storage_result list(const char *path, storage_visitor *visit, void *user,
                           storage_cause *cause)
{
    location place;
    storage_result result = locate(path, &place, cause);
    if (result == STORAGE_OK)
        result = place.store->list
                     ? place.store->list(&place, visit, user, cause)
                     : say(cause, STORAGE_REFUSED,
                           "HTTP has no listings; name the files with braces, or in a list");
    location_free(&place);
    return result;
}

static storage_result resolve(const char *path, char **real, storage_cause *cause)
{
    location place;
    storage_result result = locate(path, &place, cause);
    if (result == STORAGE_OK &&
        !(*real = place.name ? strdup(place.name) : url_without_secrets(place.url)))
        result = STORAGE_NO_MEMORY;
    location_free(&place);
    return result;
}

static stoker_status start(stoker_error **error)
{
    static const char *const schemes[] = {"http", "https", "s3", "gs", "hf", NULL};
    static const storage_driver driver = {.schemes = schemes,
                                          .open = object_open,
                                          .read = object_read,
                                          .close = object_close,
                                          .list = list,
                                          .identify = object_identify,
                                          .resolve = resolve,
                                          .is_cached = true,
                                          .opening_bytes = OPENING_BYTES};
    if (!transport_start() || !secrets_start())
        return stoker_fail(error, STOKER_UNAVAILABLE, "libcurl cannot be started");
    return stoker_private_offer(HOST_VERSION, HOST_STORAGE, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {sizeof module, STOKER_MODULE_ABI, NULL, start};
    return &module;
}
