/* A log callback that writes to glog. */
#ifndef STOKER_MODULES_GLOG_SINK_H
#define STOKER_MODULES_GLOG_SINK_H

#include <stoker/stoker.h>

#ifdef __cplusplus
extern "C" {
#endif

void glog_sink(void *user, stoker_log_level level, const char *message);

#ifdef __cplusplus
}
#endif
#endif
