target_sources(stoker_core PRIVATE file_reader.c read_folder.c read_list.c)
target_sources(stoker_core PRIVATE read_coco.c read_glob.c read_manifest.c read_numpy.c)
target_sources(stoker_core PRIVATE
  container_fields.c container_open.c container_reader.c container_setup.c
  read_leveldb.c read_lmdb.c read_recordio.c read_tfrecord.c read_webdataset.c)
