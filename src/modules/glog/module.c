/* The glog module, which sends Stoker's log to the program's glog once it is loaded by name. */
#include <stoker/operator.h>

#include "sink.h"

static stoker_status start(stoker_error **error)
{
    return stoker_set_log(glog_sink, NULL, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
