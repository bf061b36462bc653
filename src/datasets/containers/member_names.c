/* What the names of an archive's members mean. */
#include "datasets/containers/member_names.h"

#include "base/characters.h"

#define GZIP_SUFFIX ".gz"

const char *member_path(const char *name)
{
    while (name[0] == '/' || (name[0] == '.' && name[1] == '/'))
        name++;
    return name;
}

bool member_split(const char *name, grouping group, span *key, span *extension)
{
    name = member_path(name);
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    const char *dot = strchr(base, '.');
    size_t first = strcspn(name, "/");
    if (!dot || dot == base || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0 ||
        (first >= 4 && !strncmp(name, "__", 2) && !strncmp(name + first - 2, "__", 2)) ||
        (ascii_lower(*base) == 't' && text_equal_any_case(base, "Thumbs.db")) ||
        (ascii_lower(*base) == 'd' && text_equal_any_case(base, "desktop.ini")))
        return false;
    for (const char *part = name; part < base; part = strchr(part, '/') + 1) {
        if (part[0] == '.' && part[1] != '.' && part[1] != '/')
            return false;
    }
    *extension = span_of_text(dot + 1);
    if (group >= GROUP_LAST_DOT)
        *extension = member_last_extension(*extension);
    *key = group == GROUP_NONE ? span_of_text(name)
                               : span_of(name, (const char *)extension->data - 1 - name);
    return true;
}

static bool are_equal_in_any_case(span one, span other)
{
    if (one.size != other.size)
        return false;
    for (size_t i = 0; i < one.size; i++) {
        if (ascii_lower(one.data[i]) != ascii_lower(other.data[i]))
            return false;
    }
    return true;
}

bool member_is_gzipped(span extension)
{
    const span suffix = span_of_text(GZIP_SUFFIX);
    return extension.size > suffix.size &&
           are_equal_in_any_case(
               span_of(extension.data + extension.size - suffix.size, suffix.size), suffix);
}

span member_last_extension(span extension)
{
    size_t end = extension.size - (member_is_gzipped(extension) ? strlen(GZIP_SUFFIX) : 0);
    const uint8_t *dot = end ? memrchr(extension.data, '.', end) : NULL;
    return dot ? span_of(dot + 1, extension.data + extension.size - dot - 1) : extension;
}

bool member_is_named(span extension, span name)
{
    span dot;
    if (name.size && name.data[0] == '.')
        span_take(&name, 1, &dot);
    return are_equal_in_any_case(extension, name);
}

bool member_unpacks_to(span extension, span name)
{
    return member_is_gzipped(extension) &&
           member_is_named(span_of(extension.data, extension.size - strlen(GZIP_SUFFIX)), name);
}

bool member_names_a_field(span extension)
{
    int first = extension.size ? ascii_lower(extension.data[0]) : 0;
    return (first >= 'a' && first <= 'z') || first == '_';
}
