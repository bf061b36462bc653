/* The TIFF module: TIFF through libtiff, and JPEG 2000 through OpenJPEG. */
#include "base/host.h"
#include "formats.h"

static stoker_status start(stoker_error **error)
{
    static const image_driver driver = {
        {[FORMAT_TIFF] = &tiff_codec, [FORMAT_JPEG2000] = &jpeg2000_codec}};
    return stoker_private_offer(HOST_VERSION, HOST_TIFF, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
