/* The shim over glog's C++ interface. It never calls InitGoogleLogging, which is the program's to
 * call and aborts the second time. */
#include "sink.h"

#include <exception>

#include <glog/logging.h>

void glog_sink(void *, stoker_log_level level, const char *message)
{
    /* In place of a file name, which would say nothing of where the message arose. */
    const char *origin = "stoker";
    auto severity = level >= STOKER_LOG_WARNING ? google::GLOG_WARNING : google::GLOG_INFO;
    try {
        google::LogMessage(origin, 0, severity).stream() << message;
    } catch (const std::exception &) {
        /* The caller is C, and a lost message has nowhere else to go. */
        return;
    }
}
