/* Follows a step's input back through the plan: to the file that it is, or to its sample rate. */
#ifndef STOKER_PIPELINE_LINEAGE_H
#define STOKER_PIPELINE_LINEAGE_H

#include <stoker/operator.h>

/* Whether input 0 is the reader's `data` or a copy of it, or the reader has no such field. */
bool setup_input_is_main_file(const stoker_setup *setup);
/* Whether a per-sample argument is {"field": NAME}. */
bool setup_argument_is_field(const stoker_setup *setup, const char *name);

/* Makes input 0 the waveform that decode_audio gave under its name, though later steps have
 * replaced it. That serves only a step that does no work. False if there is none. */
bool setup_take_decoded_audio(stoker_setup *setup);

/* Each says more than the one before. */
typedef enum rate_knowledge {
    RATE_UNKNOWN,
    RATE_ASSUMED, /* There is a field "sample_rate", but nothing ties it to this waveform. */
    RATE_OWN,     /* It came with the waveform, and has since passed steps that might change it. */
    RATE_CERTAIN
} rate_knowledge;

rate_knowledge setup_rate_knowledge(const stoker_setup *setup, size_t input);
/* Makes the sample rate of an input the step's next input, even if its field has been replaced. */
stoker_status setup_take_rate(stoker_setup *setup, size_t input, stoker_error **error);
/* Declares output 1 as the rate of output 0. Unless the argument "rate_output" is given, the rate
 * of "audio" is "sample_rate", and no other waveform takes a field that a second one relies on. */
stoker_status setup_declare_rate(stoker_setup *setup, stoker_error **error);

#endif
