target_sources(stoker_core PRIVATE
  file_set.c folder.c folder_tree.c labels.c list.c list_head.c list_layout.c list_paths.c
  name_set.c row.c sample_table.c text_file.c)
target_sources(stoker_core PRIVATE patterns.c)
add_subdirectory(containers)
