/* OpenCV's thread count belongs to the whole process, so it is left alone. But OpenCV runs a loop
 * of one item, and every loop inside another, on the calling thread, so each call is made in one.
 *
 * OpenCV has one flag for the whole process that says whether a loop is open. When calls overlap,
 * the first to end clears it, and the others go to OpenCV's pool, which keeps a record of each
 * calling thread for ever. So then a keeper thread holds a loop open until the calls cease. */
#include "one_thread.h"

#include "base/cpu.h"
#include "base/thread.h"
#include "modules/gate.h"
#include "shim.h"

#define IDLE_NS (100 * NS_PER_MS)
#define MOST_CALLERS 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static enum { ABSENT, STARTING, HOLDING } keeper;
static int callers;
static bool called;

static void hold(void)
{
    keeper = HOLDING;
    pthread_cond_broadcast(&changed);
    do {
        called = false;
        condition_wait_until(&changed, &lock, clock_ns(CLOCK_MONOTONIC) + IDLE_NS);
    } while (called || callers);
}

static void *keep(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    while (callers)
        pthread_cond_wait(&changed, &lock);
    opencv_in_loop(hold);
    keeper = ABSENT;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Or the loop would stay open in the child of a fork for good. The gate is shut by now. */
static void dismiss_keeper(void)
{
    pthread_mutex_lock(&lock);
    called = false;
    pthread_cond_broadcast(&changed);
    while (keeper != ABSENT)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static void prepare(void)
{
    condition_init(&changed);
    /* The handler that is added last runs first. */
    pthread_atfork(dismiss_keeper, NULL, NULL);
    gate_open(MOST_CALLERS);
}

void one_thread_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    gate_enter();
    pthread_mutex_lock(&lock);
    pthread_t thread;
    /* If the system has no thread to give, the results are the same. */
    if (callers && keeper == ABSENT && thread_create(&thread, keep, NULL) == 0) {
        pthread_detach(thread);
        keeper = STARTING;
    }
    while (keeper == STARTING)
        pthread_cond_wait(&changed, &lock);
    callers++;
    called = true;
    pthread_mutex_unlock(&lock);
}

void one_thread_leave(void)
{
    pthread_mutex_lock(&lock);
    if (--callers == 0 && keeper == STARTING)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    gate_leave();
}
