/* How each kind of reader gives its columns to steps that choose samples. */
#ifndef STOKER_OPERATORS_READ_TABLE_COLUMNS_H
#define STOKER_OPERATORS_READ_TABLE_COLUMNS_H

#include "engine/columns.h"

/* Their states are a file_set, a manifest, a container_reader and a column_reader. */
column_getter file_set_get_column, manifest_get_column, container_get_column,
    column_reader_get_column;

#endif
