/* A progress bar on stderr, for any thread. */
#include "progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80 };
static const double redraw_seconds = 0.1;

/* Taken inside stderr's own lock, which keeps a bar out of the middle of a message. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool enabled, visible;
static double drawn_at;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void progress_enable(void)
{
    const char *terminal = getenv("TERM");
    enabled = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static void draw(const char *task, int64_t done, int64_t total)
{
    char line[256], bar[BAR_WIDTH + 1] = {0};
    if (total > 0) {
        double share = done < total ? (double)done / (double)total : 1;
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i + 1 <= share * BAR_WIDTH ? '=' : ' ';
        snprintf(line, sizeof line, "%s [%s] %3d%%  %" PRId64 "/%" PRId64, task, bar,
                 (int)(share * 100), done, total);
    } else {
        snprintf(line, sizeof line, "%s: %" PRId64, task, done);
    }

    /* A line that wraps cannot be drawn over. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1, line);
    fflush(stderr);
}

void progress_show(const char *task, int64_t done, int64_t total)
{
    if (!enabled)
        return;
    flockfile(stderr);
    pthread_mutex_lock(&lock);
    double now = seconds_now();
    if (now - drawn_at >= redraw_seconds) {
        draw(task, done, total);
        drawn_at = now;
        visible = true;
    }
    pthread_mutex_unlock(&lock);
    funlockfile(stderr);
}

void progress_clear(void)
{
    flockfile(stderr);
    pthread_mutex_lock(&lock);
    if (visible) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    visible = false;
    pthread_mutex_unlock(&lock);
    funlockfile(stderr);
}
