/* How many lines of a file are of some doubtful kind, for one warning about them all. */
#ifndef STOKER_DATASETS_TABLES_LINE_TALLY_H
#define STOKER_DATASETS_TABLES_LINE_TALLY_H

#include <inttypes.h>
#include <stoker/operator.h>

/* Starts zeroed. */
typedef struct line_tally {
    int64_t count, first;
} line_tally;

static inline void line_tally_add(line_tally *lines, int64_t line)
{
    if (lines->count++ == 0)
        lines->first = line;
}

static inline void line_tally_warn(line_tally lines, const char *path, const char *what)
{
    if (lines.count)
        stoker_log(STOKER_LOG_WARNING, "%s: line %" PRId64 ": %s (%" PRId64 " such line%s)", path,
                   lines.first, what, lines.count, lines.count > 1 ? "s" : "");
}

#endif
