/* Python with the sanitizer's runtime, which must be in a process from its start. Unlike
 * LD_PRELOAD, this leaves alone the other programs that a test runs. */
#include <Python.h>

/* Python keeps memory at its exit, and ends threads by unwinding them, which upsets the sanitizer's
 * signal stack. The runtime looks for this name. */
__attribute__((visibility("default"))) const char *
asan_options(void) __asm__("__asan_default_options");
const char *asan_options(void)
{
    return "detect_leaks=0:use_sigaltstack=0";
}

/* It also ends the workers of a loader that is still open then, and nothing is left to join them.
 */
__attribute__((visibility("default"))) const char *
tsan_options(void) __asm__("__tsan_default_options");
const char *tsan_options(void)
{
    return "report_thread_leaks=0";
}

int main(int count, char **arguments)
{
    return Py_BytesMain(count, arguments);
}
