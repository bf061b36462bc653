target_sources(stoker_core PRIVATE png_encode.c)
