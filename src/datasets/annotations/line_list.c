/* Reads a text file of one name a line. */
#include "datasets/annotations/line_list.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/text_file.h"

#define LARGEST_LIST (1024 * MIB)
#define BLANKS " \t"

stoker_status line_list_open(line_list *list, const char *path, stoker_error **error)
{
    TRY(text_file_read(path, LARGEST_LIST, &list->text, error));
    list->rest = list->text;
    return STOKER_OK;
}

char *line_list_next(line_list *list)
{
    for (char *line; (line = strsep(&list->rest, "\n"));) {
        list->line++;
        line += strspn(line, BLANKS);
        for (char *end = line + strlen(line); end > line && strchr(BLANKS, end[-1]);)
            *--end = '\0';
        if (line[0] && (line[0] != '#' || list->has_no_comments))
            return line;
    }
    return NULL;
}
