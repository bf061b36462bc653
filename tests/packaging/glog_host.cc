/* A program with a glog log of its own, which logs through Stoker before and after loading the
 * module. With an argument it leaves glog uninitialised. */
#include <cstdio>

/* glog 0.7 needs this, and only its CMake target says so. */
#define GLOG_USE_GLOG_EXPORT
#include <glog/logging.h>
#include <stoker/operator.h>

int main(int argc, char **argv)
{
    if (argc == 1) {
        FLAGS_logtostderr = true;
        google::InitGoogleLogging(argv[0]);
    }
    stoker_log(STOKER_LOG_WARNING, "too early");
    for (int time = 0; time < 2; time++) {
        stoker_error *error = nullptr;
        if (stoker_load_module("glog", &error) != STOKER_OK) {
            std::fprintf(stderr, "%s\n", stoker_error_message(error));
            stoker_error_free(error);
            return 1;
        }
    }
    stoker_log(STOKER_LOG_INFO, "a note");
    stoker_log(STOKER_LOG_WARNING, "a warning");
    stoker_set_log(nullptr, nullptr, nullptr);
    stoker_log(STOKER_LOG_WARNING, "too late");
    /* This would abort if the module had got there first. */
    if (argc > 1)
        google::InitGoogleLogging(argv[0]);
    return 0;
}
