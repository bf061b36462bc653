target_sources(stoker_core PRIVATE
  characters.c cpu.c error.c host.c log.c memory.c path.c random.c source.c tensor.c text.c
  thread.c)
