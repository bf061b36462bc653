/* A progress bar on stderr, for any thread. */
#ifndef STOKER_CLI_PROGRESS_H
#define STOKER_CLI_PROGRESS_H

#include <stdint.h>

/* Nothing is drawn before this call, nor after it unless stderr is a terminal. */
void progress_enable(void);
/* Cheap enough to call for every sample. A negative `total` is unknown. */
void progress_show(const char *task, int64_t done, int64_t total);
void progress_clear(void);

/* Seconds on a clock that never jumps. */
double seconds_now(void);

#endif
