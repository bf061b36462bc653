/* The module's table for HOST_AUDIO. */
#ifndef STOKER_MODULES_FFMPEG_AUDIO_H
#define STOKER_MODULES_FFMPEG_AUDIO_H

#include "codecs/audio_driver.h"

extern const audio_driver ffmpeg_audio_driver;

#endif
