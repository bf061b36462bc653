/* The batches that a server is computing or keeping, within a budget of memory. A batch is a pure
 * function of its step, so all who ask for one share it, and one that was dropped is made again.
 * For the server's thread only, but for shelf_take_back(). */
#ifndef STOKER_SERVING_SHELF_H
#define STOKER_SERVING_SHELF_H

#include "loader/loader.h"
#include "serving/document.h"

enum { SHELF_PLACES = 2048 };

typedef struct shelved {
    struct shelf *owner;
    atomic_long references; /* The shelf's, and one for each loan. */
    atomic_long loans;
    wire_step step;
    uint64_t serial; /* Once it is ready. No other item has had it. */
    job *work;       /* Until it is ready. */
    document made;
    size_t bytes; /* An estimate, until it is ready. */
    int64_t ready_ns, used_ns;
    bool delivered; /* Some client has had its last piece. */
} shelved;

/* Starts zeroed but for `loader`, `budget_bytes` and a first guess at `row_bytes`. */
typedef struct shelf {
    stoker_loader *loader;
    size_t budget_bytes, held_bytes, row_bytes;
    atomic_size_t lent_bytes;
    shelved *items[SHELF_PLACES];
    uint64_t digests[SHELF_PLACES];
    size_t count;
    int64_t computing, computing_rows;
    _Atomic int64_t computed, computed_rows;
} shelf;

/* The bytes of a row that are known beforehand: at least 1. */
size_t shelf_fixed_row_bytes(const plan *built);
shelved *shelf_find(shelf *self, const wire_step *step);
/* Starts to compute a batch. Gives STOKER_TIMEOUT if there is no room for it yet. */
stoker_status shelf_start(shelf *self, const wire_step *step, stoker_error **error);
/* Takes in what the workers have finished, and drops what nobody has wanted for long. */
void shelf_tidy(shelf *self);
/* Notes that a piece was sent. The item may be gone afterwards. */
void shelf_sent(shelf *self, shelved *item, bool last_piece);
/* Keeps an item's memory alive, until shelf_take_back() on any thread. False if clients that do
 * not read could pin too much that way. */
bool shelf_lend(shelved *item);
void shelf_take_back(void *data, void *item);
/* After every loan has been taken back. */
void shelf_clear(shelf *self);

#endif
