/* Turns a JPEG's segments into the description of its frame, and of one scan after another. */
#ifndef STOKER_CODECS_JPEG_PARSER_H
#define STOKER_CODECS_JPEG_PARSER_H

#include "codecs/codec.h"
#include "kernels/jpeg/description.h"

enum { JPEG_TABLE_SLOTS = 4 };

typedef struct jpeg_table_definition {
    uint8_t counts[JPEG_LONGEST_CODE]; /* Of the codes of each length. */
    uint8_t symbols[256];
} jpeg_table_definition;

/* What the segments so far have defined. Starts zeroed. */
typedef struct jpeg_parser {
    size_t place; /* In the file. The caller moves it past each scan's data. */
    bool has_frame, has_scan, has_jfif, has_adobe;
    int adobe_transform, restart_interval;
    bool has_quantisation[JPEG_TABLE_SLOTS], has_codes[2][JPEG_TABLE_SLOTS];
    bool is_started[JPEG_MAX_COMPONENTS];
    uint16_t quantisation[JPEG_TABLE_SLOTS][JPEG_BLOCK_VALUES];
    jpeg_table_definition codes[2][JPEG_TABLE_SLOTS]; /* For DC, and for AC. */
} jpeg_parser;

typedef enum jpeg_parsed {
    PARSED_SCAN,
    PARSED_END,
    PARSED_OTHER /* Something invalid or rare, of which libjpeg is to be the judge. */
} jpeg_parsed;

/* Reads up to the data of the next scan. The first call fills in `frame`, but for each component's
 * quantisation table, which comes with its first scan. */
jpeg_parsed jpeg_parse(jpeg_parser *self, const image_job *job, jpeg_frame *frame, jpeg_scan *scan);
/* False if the definition is invalid. */
bool jpeg_huffman_build(jpeg_huffman *table, const jpeg_table_definition *definition);

#endif
