/* What a state says of a mix: how far each part has come. */
#ifndef STOKER_LOADER_MIX_STATE_H
#define STOKER_LOADER_MIX_STATE_H

#include "loader/order.h"

typedef struct mix_state {
    size_t count;         /* 0 if the state says nothing of a mix. */
    uint64_t fingerprint; /* As in the mixture. */
    /* Where the draws were counted, which a caller that moves a state's place leaves alone. */
    json_int_t epoch, position;
    int64_t draws[MOST_MIXED_PARTS];
} mix_state;

/* Adds the member "mix" to a state's text, if the order is that of a mix. */
void mix_state_print(buffer *text, const order *epoch, int64_t position);
/* False if the member is there and damaged. */
bool mix_state_read(json_t *document, int64_t samples, mix_state *saved);
/* Shifts an order so that each part goes on from its saved draw. */
void mix_state_restore(const mix_state *saved, order *epoch);

#endif
