target_sources(stoker_core PRIVATE
  arguments.c cache.c concat.c describe.c explain.c json.c modules.c pipeline.c pipeline_file.c pixel_stage.c plan.c
  known_modules.c recipes.c registry.c replay.c runner.c sample.c sampling.c setup.c setup_arguments.c step.c variable.c)
