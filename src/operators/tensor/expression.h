/* An arithmetic expression over fields, as a list of typed nodes in the order of evaluation. */
#ifndef STOKER_OPERATORS_TENSOR_EXPRESSION_H
#define STOKER_OPERATORS_TENSOR_EXPRESSION_H

#include "kernels/tensor/arithmetic.h"
#include "operators/tensor/common.h"

enum { MOST_NODES = 256, MOST_OPERANDS = 16, LONGEST_NAME = 127 };

typedef enum node_kind { NODE_LITERAL, NODE_FIELD, NODE_CONVERSION, NODE_OPERATION } node_kind;

/* Of two operands that are both integers or both floats, the greater decides the dtype. */
typedef enum precedence { OF_LITERAL, OF_SCALAR, OF_TENSOR } precedence;

typedef struct node {
    node_kind kind;
    arithmetic operation;
    int operand_count, operands[3]; /* Earlier nodes; or for a field, the step's input. */
    union {
        int64_t integer;
        double real;
    } literal;
    stoker_dtype storage; /* Of the values while they are computed. */
    stoker_dtype dtype;   /* Of the result, if the expression ends here. */
    precedence precedence;
    double bound; /* No integer value has a greater magnitude. */
} node;

typedef struct expression {
    bool precise; /* Given: floats are computed as float64. */
    int count, field_count;
    node nodes[MOST_NODES];
    char names[MOST_OPERANDS][LONGEST_NAME + 1];
    const stoker_tensor *fields[MOST_OPERANDS]; /* Valid during setup. */
} expression;

/* Declares the fields that the text names as the step's inputs. The last node is the result. */
stoker_status expression_parse(expression *parsed, const char *text, stoker_setup *setup,
                               stoker_error **error);

/* Each of these adds nodes, of which the last is its result. */
stoker_status expression_add_integer(expression *self, stoker_dtype dtype, int64_t value,
                                     stoker_error **error);
stoker_status expression_add_real(expression *self, double value, stoker_error **error);
stoker_status expression_add_field(expression *self, const char *name, stoker_setup *setup,
                                   stoker_error **error);
/* An operand whose values the caller has under this number. */
stoker_status expression_add_input(expression *self, int input, stoker_dtype dtype, precedence rank,
                                   stoker_error **error);
stoker_status expression_add_operation(expression *self, arithmetic operation, int count,
                                       const int *operands, stoker_error **error);
/* Whether a node is not zero. */
stoker_status expression_add_truth(expression *self, int operand, stoker_error **error);

/* Computes `count` values of any node but a field, from those of the nodes before it. */
void expression_run_node(const expression *formula, const node *each, const void *const *values,
                         int64_t *results, int64_t count);

#endif
