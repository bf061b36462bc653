/* The list of the operators that are part of the core. */
#include "operators/builtin.h"

/* Made from the families' CMakeLists.txt. */
#include "builtin_list.h"

#define DECLARE(name) extern const stoker_operator name##_operator;
#define LIST(name) &name##_operator,

EACH_OPERATOR(DECLARE)
const stoker_operator *const builtin_operators[] = {EACH_OPERATOR(LIST) NULL};
