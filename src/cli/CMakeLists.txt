add_executable(stoker_command
  main.c arguments.c batch_folder.c files.c job.c npy.c print.c progress.c utf8.c
  bench.c check.c explain.c index.c info.c ops.c pack.c preview.c run.c)
target_link_libraries(stoker_command PRIVATE stoker::stoker PkgConfig::JANSSON Threads::Threads)
set_target_properties(stoker_command PROPERTIES OUTPUT_NAME stoker)
