target_sources(stoker_core PRIVATE
  seeking.c write_index.c
  batch.c delivery.c job.c loader.c order.c preview.c read_ahead.c single.c state.c stream.c workers.c)
