target_sources(stoker_core PRIVATE file_reader.c read_folder.c read_list.c)
target_sources(stoker_core PRIVATE read_coco.c read_glob.c read_manifest.c read_numpy.c)
