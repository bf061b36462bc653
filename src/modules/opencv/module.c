/* The OpenCV module: four operators, and the image formats that the core lacks. */
#include "base/host.h"
#include "formats.h"
#include "pictures.h"

static stoker_status start(stoker_error **error)
{
    static const opencv_driver driver = {{[RARE_TIFF] = &tiff_codec,
                                          [RARE_JPEG2000] = &jpeg2000_codec,
                                          [RARE_AVIF] = &avif_codec,
                                          [RARE_PAM] = &pam_codec}};
    return stoker_private_offer(HOST_VERSION, HOST_OPENCV, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_operator *const operators[] = {
        &clahe_operator, &debayer_operator, &median_blur_operator, &morphology_operator, NULL};
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .operators = operators, .start = start};
    return &module;
}
