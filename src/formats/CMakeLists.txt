target_sources(stoker_core PRIVATE
  file_set.c folder.c folder_tree.c labels.c list.c list_head.c list_layout.c list_paths.c
  name_set.c row.c sample_table.c text_file.c)
target_sources(stoker_core PRIVATE cache.c patterns.c seek_file.c seek_index.c)
add_subdirectory(containers)
target_sources(stoker_core PRIVATE
  cell_table.c cell_table_csv.c coco.c coco_masks.c coco_parse.c coco_shapes.c coco_skeleton.c
  json_scanner.c manifest.c manifest_fields.c matches.c npy.c npy_header.c npy_set.c quoted_row.c)
target_sources(stoker_core PRIVATE fits.c)
