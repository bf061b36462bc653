/* Hands the registry the operators that are part of the core. */
#include "pipeline/registry.h"

/* Made from the families' CMakeLists.txt. */
#include "builtin_list.h"

#define DECLARE(name) extern const stoker_operator name##_operator;
#define LIST(name) {.op = &name##_operator},

EACH_OPERATOR(DECLARE)
/* These reach into plans, and so live in src/engine. */
extern const stoker_operator cache_operator, concat_operator, mix_operator, one_of_operator,
    views_operator;

__attribute__((constructor)) static void offer_builtins(void)
{
    static const builtin table[] = {
        {&cache_operator, STRUCTURE_CACHE}, {&concat_operator, STRUCTURE_CONCAT},
        {&mix_operator, STRUCTURE_CONCAT},  {&one_of_operator, STRUCTURE_ONE_OF},
        {&views_operator, STRUCTURE_VIEWS}, EACH_OPERATOR(LIST){0}};
    registry_set_builtins(table);
}
