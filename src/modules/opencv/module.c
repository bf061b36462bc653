/* The OpenCV module: four operators. */
#include "pictures.h"

const stoker_module *stoker_module_entry(void)
{
    static const stoker_operator *const operators[] = {
        &clahe_operator, &debayer_operator, &median_blur_operator, &morphology_operator, NULL};
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .operators = operators};
    return &module;
}
