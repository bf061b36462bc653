/* Lets a command that writes files stop at a good place when it is told to. */
#ifndef STOKER_CLI_STOP_SIGNALS_H
#define STOKER_CLI_STOP_SIGNALS_H

#include <stoker/stoker.h>

/* From now on a signal is only noted, and interrupts the loader unless that is NULL. The same
 * signal again ends the process at once. */
void catch_stop_signals(stoker_loader *loader);
bool stop_is_wanted(void);
/* Stops catching, and dies of the signal if one came: only then does a shell stop a script. */
void obey_stop_signal(void);

#endif
