target_sources(stoker_core PRIVATE source_kind.c)
