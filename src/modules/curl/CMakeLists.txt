# A module cannot link to the core's insides, so it compiles the few that it shares.
set(shared_sources affinity.c characters.c random.c text.c thread.c)
list(TRANSFORM shared_sources PREPEND ${PROJECT_SOURCE_DIR}/src/base/)
stoker_add_module(curl aws_credentials.c aws_profile.c fetch.c hub.c module.c object.c s3.c
                  secrets.c signer.c transfer.c transport.c url.c xml.c ${shared_sources})
target_include_directories(curl_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(curl_module PRIVATE PkgConfig::JANSSON Threads::Threads m)
# Its threads last as long as the process.
target_link_options(curl_module PRIVATE LINKER:-z,nodelete)
