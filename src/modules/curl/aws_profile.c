/* Reads ~/.aws, and finds the region and the endpoint. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "modules/curl/aws.h"
#include "modules/curl/store.h"

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t\r", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* A section is "[KIND NAME]", or "[NAME]" if the kind is "". */
static bool is_section(char *line, const char *kind, const char *name)
{
    line[strcspn(line, "]")] = '\0';
    char *title = trim(line + 1);
    size_t length = strlen(kind);
    if (strcmp(kind, "profile") == 0 && strcmp(title, "default") == 0)
        length = 0;
    else if (length && (strncmp(title, kind, length) != 0 || title[length] != ' '))
        return false;
    return strcmp(trim(title + length), name) == 0;
}

/* Adds the keys of a section. One with no value heads those that are indented below it. */
static bool take_section(char *text, const char *kind, const char *name, buffer *pairs)
{
    bool found = false, inside = false;
    const char *heading = NULL;
    size_t heading_indent = 0;
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        size_t indent = strspn(line, " \t");
        char *start = trim(line), *equals = strchr(start, '=');
        if (*start == '[') {
            found |= inside = is_section(start, kind, name);
            heading = NULL;
        }
        if (!inside || !equals || strchr("#;[", *start))
            continue;
        *equals = '\0';
        const char *key = trim(start), *value = trim(equals + 1);
        heading = indent > heading_indent ? heading : NULL;
        if (*value) {
            buffer_print(pairs, "%s%s%s%c%s%c", heading ? heading : "", heading ? "." : "", key, 0,
                         value, 0);
        } else if (!heading) {
            heading = key;
            heading_indent = indent;
        }
    }
    return found;
}

static storage_result take_file(aws_profile *profile, const char *kind, const char *name,
                                bool *found, storage_cause *cause)
{
    const char *chosen = setting(*kind ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    const char *home = setting("HOME");
    if (!chosen && !home)
        return STORAGE_OK;
    char *text = NULL, *section = strdup(name);
    char *path = !chosen ? text_format("%s/.aws/%s", home, *kind ? "config" : "credentials")
                 : home && strncmp(chosen, "~/", 2) == 0 ? text_format("%s%s", home, chosen + 1)
                                                         : strdup(chosen);
    /* A container's user may be unable to enter HOME, which then has no files. */
    storage_result result = !path || !section ? STORAGE_NO_MEMORY
                            : !chosen && access(path, F_OK) != 0
                                ? STORAGE_ABSENT
                                : secrets_read_file(path, &text, cause);
    if (result == STORAGE_OK)
        *found |= take_section(text, kind, section, &profile->pairs);
    free(path);
    free(text);
    free(section);
    return profile->pairs.failed      ? STORAGE_NO_MEMORY
           : result == STORAGE_ABSENT ? STORAGE_OK
                                      : result;
}

storage_result aws_profile_read(aws_profile *profile, storage_cause *cause)
{
    const char *chosen = setting("AWS_PROFILE");
    chosen = chosen ? chosen : setting("AWS_DEFAULT_PROFILE");
    *profile = (aws_profile){.name = chosen ? chosen : "default"};
    bool found = false;
    CHECK(take_file(profile, "", profile->name, &found, cause));
    CHECK(take_file(profile, "profile", profile->name, &found, cause));
    const char *services = aws_profile_get(profile, "services");
    if (services)
        CHECK(take_file(profile, "services", services, &found, cause));
    return found || !chosen ? STORAGE_OK
                            : say(cause, STORAGE_REFUSED,
                                  "AWS_PROFILE is \"%s\", but ~/.aws has no such profile", chosen);
}

const char *aws_profile_get(const aws_profile *profile, const char *key)
{
    for (size_t at = 0; at < profile->pairs.length;) {
        const char *name = profile->pairs.data + at, *value = name + strlen(name) + 1;
        if (text_equal_any_case(name, key))
            return value;
        at = value + strlen(value) + 1 - profile->pairs.data;
    }
    return NULL;
}

/* It becomes part of a host's name. */
bool aws_region_is_valid(const char *region)
{
    size_t length =
        strspn(region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return length && length < REGION_BYTES && !region[length];
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static storage_result find_settings(credentials *found, storage_cause *cause)
{
    aws_profile profile;
    storage_result result = aws_profile_read(&profile, cause);
    const char *region = either(either(setting("AWS_REGION"), setting("AWS_DEFAULT_REGION")),
                                aws_profile_get(&profile, "region"));
    const char *endpoint =
        either(either(setting("AWS_ENDPOINT_URL_S3"), setting("AWS_ENDPOINT_URL")),
               either(aws_profile_get(&profile, "s3.endpoint_url"),
                      aws_profile_get(&profile, "endpoint_url")));
    if (result == STORAGE_OK && region && !aws_region_is_valid(region))
        result = say(cause, STORAGE_REFUSED, "\"%s\" is not the name of a region", region);
    if (!keep_text(&found->region, region) || !keep_text(&found->endpoint, endpoint))
        result = STORAGE_NO_MEMORY;
    free(profile.pairs.data);
    return result;
}

const secret_source aws_settings = {
    SECRET_AWS_SETTINGS,
    (const char *const[]){AWS_PROFILE_VARIABLES, "AWS_REGION", "AWS_DEFAULT_REGION",
                          "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", NULL},
    find_settings};
