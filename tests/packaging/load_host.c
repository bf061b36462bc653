/* Loads the modules that its arguments name, and prints each status, each error and the library's
 * description. */
#include <stdio.h>
#include <stoker/stoker.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        stoker_error *error = NULL;
        stoker_status status = stoker_load_module(argv[i], &error);
        printf("%d %s\n", (int)status, error ? stoker_error_message(error) : "ok");
        stoker_error_free(error);
    }
    char *library = NULL;
    if (stoker_describe_library(&library, NULL) != STOKER_OK)
        return 1;
    puts(library);
    stoker_free(library);
    return 0;
}
