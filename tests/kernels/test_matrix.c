/* The portable matrix product against its definition, for each instruction set. */
#include <stdlib.h>

#include "check.h"
#include "kernels/matrix.h"

enum { ROWS = 9, DEPTH = 300, COLUMNS = 35, RESULT_STRIDE = COLUMNS + 1, UNTOUCHED = 7 };

static float left[ROWS * DEPTH], right[DEPTH * COLUMNS], result[ROWS * RESULT_STRIDE];

static void check_product(matrix_multiply *multiply, int rows, int depth, int columns)
{
    for (int i = 0; i < ROWS * RESULT_STRIDE; i++)
        result[i] = UNTOUCHED;
    multiply(&(matrix_product){rows, depth, columns, left, right, result, DEPTH, COLUMNS,
                               RESULT_STRIDE});
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < RESULT_STRIDE; column++) {
            bool inside = row < rows && column < columns;
            float sum = inside ? 0 : UNTOUCHED;
            for (int k = 0; inside && k < depth; k++)
                sum += left[row * DEPTH + k] * right[k * COLUMNS + column];
            assert_true(result[row * RESULT_STRIDE + column] == sum);
        }
    }
}

TEST(terms_are_added_in_order_at_every_tail_width)
{
    for (int i = 0; i < ROWS * DEPTH; i++)
        left[i] = (float)(i * 37 % 101) / 7 - 5;
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        right[i] = (float)(i * 53 % 103) / 9 - 4;
    const instruction_set sets[] = {INSTRUCTIONS_SCALAR, cpu_instruction_set()};
    const int depths[] = {0, 1, 3, 256, DEPTH};
    for (int i = 0; i < 2 * 5; i++) {
        for (int rows = 0; rows <= ROWS; rows++) {
            for (int columns = 0; columns <= COLUMNS; columns++)
                check_product(matrix_portable(sets[i % 2]), rows, depths[i / 2], columns);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_are_added_in_order_at_every_tail_width)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
