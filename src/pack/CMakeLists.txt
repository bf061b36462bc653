target_sources(stoker_core PRIVATE output_folder.c pack.c pictures.c records.c)
