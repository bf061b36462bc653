/* Takes over the entropy decoding of ordinary JPEGs, and leaves libjpeg the rest of the work. */
#ifndef STOKER_CODECS_JPEG_SCAN_H
#define STOKER_CODECS_JPEG_SCAN_H

#include "codecs/jpeg/reader.h"

/* Whether the opened file has one Huffman-coded scan, of a shape that is handled here. */
bool jpeg_scan_suits(const jpeg_reader *reader);
/* Stands in for jpeg_start_decompress(). If the scan later proves irregular in any way, reading
 * jumps to `failure` with `irregular` set and no error, and libjpeg must be given the whole job. */
void jpeg_scan_start(jpeg_reader *reader);
/* Passes on the result of jpeg_crop_scanline(), before any row is read or skipped. */
void jpeg_scan_crop(jpeg_reader *reader, int64_t left, int64_t width);
/* Says that no row from `end` on will be read, so that those before it can be read in pairs. */
void jpeg_scan_expect_rows(jpeg_reader *reader, int64_t end);
/* After the last row: completes the file's entry in the seek index, if one is being made. */
void jpeg_scan_finish(jpeg_reader *reader);

#endif
