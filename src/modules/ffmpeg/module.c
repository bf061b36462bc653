/* The FFmpeg module, which gives the core its audio and video decoders. */
#include "base/error.h"
#include "base/host.h"
#include "log.h"

static stoker_status start(stoker_error **error)
{
    (void)error;
    ffmpeg_log_install();
    return STOKER_OK;
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
