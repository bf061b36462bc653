/* Lets a text reader take zstd, xz, bzip2 and lz4 files, through the archive module. */
#ifndef STOKER_DATASETS_TABLES_COMPRESSED_TEXT_H
#define STOKER_DATASETS_TABLES_COMPRESSED_TEXT_H

#include "io/text_file.h"

extern const text_decompressor archive_decompressor;

#endif
