target_sources(stoker_core PRIVATE text_file.c)
