/* The FFmpeg module, which gives the core its audio and video decoders. */
#include "audio.h"
#include "base/error.h"
#include "base/host.h"
#include "log.h"
#include "video.h"

static stoker_status start(stoker_error **error)
{
    ffmpeg_log_install();
    TRY(stoker_private_offer(HOST_VERSION, HOST_AUDIO, &ffmpeg_audio_driver, error));
    return stoker_private_offer(HOST_VERSION, HOST_VIDEO, &ffmpeg_video_driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
