/* Finds the left and right keypoints of a COCO file's categories by their names. */
#include "datasets/annotations/coco_skeleton.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/name_set.h"

enum { NAME_BYTES = 128, MOST_KEYPOINTS = UINT16_MAX };

static bool is_letter(char character)
{
    return character >= 'a' && character <= 'z';
}

/* Adds a name in lower case. One that cannot have a partner still takes its number. */
static void add_name(name_set *names, json_scanner *json)
{
    char name[NAME_BYTES] = "";
    bool fits = json->kind == TOKEN_STRING && json->text.length < NAME_BYTES;
    for (size_t i = 0; fits && i < json->text.length; i++)
        name[i] = (char)ascii_lower(json->text.data[i]);
    if (name_set_find(names, name) >= 0)
        snprintf(name, sizeof name, "UNPAIRED %" PRId64, names->count);
    if (name_set_add(names, name) < 0)
        scanner_fail_memory(json);
}

/* The name that has "right" for "left", or "r" for an "l" that is first, last or alone; or -1. */
static int64_t right_of(const name_set *names, const char *name)
{
    for (const char *at = strchr(name, 'l'); at; at = strchr(at + 1, 'l')) {
        bool word = strncmp(at, "left", strlen("left")) == 0;
        if (!word && at > name && at[1] && (is_letter(at[-1]) || is_letter(at[1])))
            continue;
        char other[NAME_BYTES + 1];
        snprintf(other, sizeof other, "%.*s%s%s", (int)(at - name), name, word ? "right" : "r",
                 at + (word ? strlen("left") : 1));
        int64_t found = name_set_find(names, other);
        if (found >= 0)
            return found;
    }
    return -1;
}

static void find_pairs(const name_set *names, buffer *pairs)
{
    bool *paired = calloc(names->count, sizeof *paired);
    pairs->failed = !paired;
    for (int64_t left = 0; paired && left < names->count; left++) {
        const int64_t pair[2] = {left, right_of(names, names->names[left])};
        if (pair[1] < 0 || paired[pair[0]] || paired[pair[1]])
            continue;
        paired[pair[0]] = paired[pair[1]] = true;
        buffer_add(pairs, pair, sizeof pair);
    }
    free(paired);
}

void coco_skeleton_take(coco_skeleton *skeleton, json_scanner *json)
{
    if (json->kind != TOKEN_LIST) {
        scanner_skip(json);
        return;
    }
    name_set names = {0};
    buffer pairs = {0};
    while (scanner_next(json)) {
        if (names.count < MOST_KEYPOINTS)
            add_name(&names, json);
        scanner_skip(json);
    }
    if (names.count) {
        find_pairs(&names, &pairs);
        if (pairs.failed)
            scanner_fail_memory(json);
        skeleton->differs |=
            skeleton->named &&
            (pairs.length != skeleton->pairs.length ||
             (pairs.length && memcmp(pairs.data, skeleton->pairs.data, pairs.length) != 0));
        free(skeleton->pairs.data);
        skeleton->pairs = pairs;
        skeleton->named = true;
    }
    name_set_free(&names);
}
