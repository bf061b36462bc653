/* Notes SIGINT, SIGTERM and SIGHUP. */
#include "stop_signals.h"
#include "command.h"

#include <signal.h>
#include <stdatomic.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction before[LENGTH(numbers)];
static stoker_loader *_Atomic running_loader;
static atomic_int caught_signal;
static bool catching;

static void note_signal(int number)
{
    caught_signal = number;
    stoker_loader *loader = running_loader;
    if (loader)
        stoker_loader_interrupt(loader); /* NOLINT(bugprone-signal-handler): documented as safe */
}

void catch_stop_signals(stoker_loader *loader)
{
    running_loader = loader;
    catching = true;
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        if (sigaction(numbers[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool stop_is_wanted(void)
{
    return caught_signal;
}

void obey_stop_signal(void)
{
    for (size_t i = 0; catching && i < LENGTH(numbers); i++)
        sigaction(numbers[i], &before[i], NULL);
    running_loader = NULL;
    if (caught_signal)
        raise(caught_signal);
}
