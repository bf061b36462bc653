/* Removes a test's folder. */
#ifndef STOKER_TESTS_FOLDERS_H
#define STOKER_TESTS_FOLDERS_H

#include <ftw.h>
#include <stdio.h>

static inline int remove_entry(const char *path, const struct stat *facts, int kind,
                               struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

/* Returns 0 on success, and follows no link. */
static inline int remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

#endif
