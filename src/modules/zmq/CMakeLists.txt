stoker_add_module(zmq module.c proxy.c zap_handler.c)
target_include_directories(zmq_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(zmq_module PRIVATE Threads::Threads)
