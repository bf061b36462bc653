target_sources(stoker_core PRIVATE
  byte_stream.c crc32c.c descriptor_cache.c protobuf.c source_kind.c
  walk.c record_cursor.c archive_walk.c database_walk.c recordio.c tfrecord.c
  shard_index.c index_shard.c indexer.c shard_set.c shard_stream.c
  record.c members.c caffe.c)
