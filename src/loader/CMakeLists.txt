target_sources(stoker_core PRIVATE
  batch.c delivery.c job.c loader.c order.c preview.c read_ahead.c single.c state.c stream.c workers.c)
