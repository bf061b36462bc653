/* Embeds the kernels, as nvcc made them. */
#include "api.h"

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".globl kernel_image\n"
        ".hidden kernel_image\n"
        "kernel_image:\n"
        ".incbin \"" KERNEL_IMAGE "\"\n"
        ".popsection");
