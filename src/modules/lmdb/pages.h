/* Checks an LMDB file's tree before LMDB walks it. LMDB trusts its pages, and so a cut or damaged
 * file would end the process. */
#ifndef STOKER_MODULES_LMDB_PAGES_H
#define STOKER_MODULES_LMDB_PAGES_H

#include <stoker/stoker.h>

/* Checks the tree of the latest transaction, and gives where its first key is in the file; or 0 if
 * it has none. */
stoker_status pages_check_tree(int descriptor, int64_t *first_key_offset, stoker_error **error);

#endif
