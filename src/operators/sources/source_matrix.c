/* source_matrix: a matrix that later geometric steps keep pointing back to the picture as it was.
 */
#include <string.h>

#include "base/error.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor matrix = {sizeof matrix, .dtype = STOKER_FLOAT64, .rank = 2,
                                  .shape = {3, 3}};
    const char *followed = stoker_setup_string(setup, "picture", 0);
    const stoker_tensor *unused;
    /* A misspelt name would leave the matrix behind without a word. */
    if (followed)
        TRY(stoker_setup_input(setup, followed, &unused, error));
    TRY(stoker_setup_output(setup, NULL, &matrix, error));
    const stoker_binding binding = {sizeof binding, setup_output_name(setup, 0), followed,
                                    .role = STOKER_ROLE_MATRIX};
    return stoker_setup_bind(setup, &binding, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    static const double identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    memcpy(output->data, identity, sizeof identity);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("picture", STRING,
                      "The field that it follows. By default `image`, or `video`.")},
    {0},
};

const stoker_operator source_matrix_operator = {
    .size = sizeof(stoker_operator),
    .name = "source_matrix",
    .doc = "Adds the matrix that takes points of the final picture back to the picture as it is "
           "here.\n\n"
           "It is float64 [3, 3], for a column x, y, 1, and every later geometric step updates it. "
           "Before a decoder it leads to the decoded, upright picture. Steps that bend lines or "
           "join pictures refuse it.",
    .output = "source_matrix",
    .parameters = parameters,
    .setup = setup,
    .run = run,
};
