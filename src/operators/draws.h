/* Draws that operators of several families make. Users' results depend on each bit of them. */
#ifndef STOKER_OPERATORS_DRAWS_H
#define STOKER_OPERATORS_DRAWS_H

#include <stoker/operator.h>

double draw_between(stoker_sample *sample, double low, double high);
/* From the beta distribution, whose parameters are above 0. */
double draw_beta(stoker_sample *sample, double alpha, double beta);
/* Bilinear or bicubic, which is timm's random interpolation. */
stoker_filter draw_smooth_filter(stoker_sample *sample);
/* Turns a uniform `fraction` into one of `count` places, given the running sum of their weights. */
int64_t draw_weighted(const double *totals, int64_t count, double fraction);

#endif
