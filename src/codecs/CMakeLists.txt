target_sources(stoker_core PRIVATE
  formats.c image.c orientation.c raster.c
  jpeg.c jpeg_encode.c jpeg_huffman.c jpeg_index.c jpeg_markers.c jpeg_reader.c jpeg_scan.c jpeg_units.c
  bmp.c gif.c png.c png_chunks.c png_encode.c pnm.c webp.c)
