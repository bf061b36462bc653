/* The parser of expressions, for a step that has operands of its own. */
#ifndef STOKER_OPERATORS_TENSOR_EXPRESSION_PARSER_H
#define STOKER_OPERATORS_TENSOR_EXPRESSION_PARSER_H

#include "operators/tensor/expression.h"

typedef struct parser {
    expression *made;
    stoker_setup *setup;
    const char *text, *at;
    int depth;
    stoker_error **error;
    /* If set, this adds the node for what starts with a field's name, a quote or `len(`. Names may
     * then have dots. */
    stoker_status (*take_term)(struct parser *self);
    /* If set, this may add the node for whether a node is in the list that has just been opened.
     * STOKER_END leaves that to the parser. */
    stoker_status (*take_list)(struct parser *self, int sought, const char *closer);
    void *user;
} parser;

stoker_status parser_run(parser *self);
/* These pass over spaces first. A sign that is a word must be a whole one. */
bool parser_sees(parser *self, const char *sign);
bool parser_takes(parser *self, const char *sign);
stoker_status parser_take_name(parser *self, char name[LONGEST_NAME + 1]);
/* Whether a name follows that is not a function's or a constant's. */
bool parser_sees_field(const parser *self, char name[LONGEST_NAME + 1]);
/* Takes what opens a list, and returns what must close it; or NULL. */
const char *parser_open_list(parser *self);
stoker_status parser_expected(const parser *self, const char *what);

#endif
