target_sources(stoker_core PRIVATE file_reader.c read_folder.c read_list.c)
