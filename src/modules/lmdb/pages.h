/* Goes through the entries of an LMDB file. The library reads only its own version of the format,
 * and trusts its pages, so that a cut or damaged file would end the process. */
#ifndef STOKER_MODULES_LMDB_PAGES_H
#define STOKER_MODULES_LMDB_PAGES_H

#include "datasets/containers/drivers.h"

/* As in database_driver. The entries are those of the latest transaction. */
stoker_status pages_open(const source *file, source_reader *read, void **opened,
                         stoker_error **error);
stoker_status pages_next(void *opened, database_entry *entry, stoker_error **error);
void pages_close(void *opened);

#endif
