/* The read_zmq operator. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/sample_message.h"
#include "io/sockets/endpoint.h"

enum { POLL_MS = 40, MEGABYTE = 1000000 };

/* A copy of a message, kept until its sample has been delivered. */
typedef struct kept_message {
    struct kept_message *next;
    int64_t index; /* That it was last read with. */
    bool ends;     /* It has been read, and is an end message. */
    message copy;
    char bytes[];
} kept_message;

/* What reading changes. One thread reads a stream at a time. */
typedef struct inbox {
    const message_driver *driver;
    endpoint place;
    message_socket *socket;
    int64_t waiting_since_ns;
    kept_message *oldest, **unread; /* The link to the one that is read next, if it has come. */
} inbox;

typedef struct zmq_state {
    sample_field fields[SAMPLE_MOST_FIELDS];
    size_t field_count;
    int64_t samples;
    double timeout;
    inbox *incoming;
} zmq_state;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("address", STRING, "Where to listen: tcp://HOST:PORT or ipc://PATH."),
     .required = true},
    {STOKER_PARAMETER("fields", MAP,
                      "Each field's dtype, shape and layout, as \"int64\", \"text\" or "
                      "\"uint8 [?, ?, 3] HWC\", where ? varies."),
     .required = true},
    {STOKER_PARAMETER("samples", INT, "Ends an epoch after this many, as an end message does."),
     .minimum = 1, .maximum = 1e15},
    {STOKER_PARAMETER("timeout", FLOAT,
                      "Seconds without a message that stop the loader. By default it waits."),
     .minimum = 0.001, .maximum = 1e9},
    {STOKER_PARAMETER("max_megabytes", INT,
                      "The largest field. A sender of a larger one is disconnected."),
     .default_json = "64", .minimum = 1, .maximum = 2000},
    {STOKER_PARAMETER("secret_key", PATH,
                      "The file of this reader's secret key, for an address that is not local.")},
    {STOKER_PARAMETER("allowed_keys", PATH, "The file of the senders' public keys, likewise.")},
    {0},
};

static stoker_status declare_fields(zmq_state *self, stoker_setup *setup, stoker_error **error)
{
    self->field_count = stoker_setup_count(setup, "fields");
    if (self->field_count == 0 || self->field_count > SAMPLE_MOST_FIELDS)
        return FAIL_INVALID(error, "fields must name from 1 to %d fields", SAMPLE_MOST_FIELDS);
    for (size_t i = 0; i < self->field_count; i++) {
        sample_field *field = &self->fields[i];
        field->name = stoker_setup_key(setup, "fields", i);
        TRY(sample_field_parse(stoker_setup_string(setup, "fields", i), &field->declared, error));
        TRY(stoker_setup_output(setup, field->name, &field->declared, error));
    }
    return STOKER_OK;
}

static stoker_status setup_zmq(void *state, stoker_setup *setup, stoker_error **error)
{
    zmq_state *self = state;
    self->samples = stoker_setup_int(setup, "samples", 0);
    self->timeout = stoker_setup_float(setup, "timeout", 0);
    TRY(endpoint_check(stoker_setup_string(setup, "address", 0), true,
                       stoker_setup_string(setup, "secret_key", 0),
                       stoker_setup_string(setup, "allowed_keys", 0), error));
    return declare_fields(self, setup, error);
}

static stoker_status open_zmq(void *state, stoker_setup *setup, stoker_data_set *data_set,
                              stoker_error **error)
{
    zmq_state *self = state;
    inbox *incoming = self->incoming = calloc(1, sizeof *incoming);
    if (!incoming)
        return FAIL_MEMORY(error);
    incoming->unread = &incoming->oldest;
    TRY(endpoint_read(&incoming->place, stoker_setup_string(setup, "address", 0), true,
                      stoker_setup_string(setup, "secret_key", 0),
                      stoker_setup_string(setup, "allowed_keys", 0), error));
    TRY(message_driver_find(&incoming->driver, error));
    socket_request request = {SOCKET_COLLECTS, &incoming->place,
                              (size_t)stoker_setup_int(setup, "max_megabytes", 0) * MEGABYTE, 1};
    TRY(incoming->driver->open(&request, &incoming->socket, error));
    data_set->sample_count = STOKER_VARIES;
    return declare_fields(self, setup, error);
}

static void forget_oldest(inbox *incoming)
{
    kept_message *gone = incoming->oldest;
    incoming->oldest = gone->next;
    if (incoming->unread == &gone->next)
        incoming->unread = &incoming->oldest;
    free(gone);
}

static void release_zmq(void *state)
{
    inbox *incoming = ((zmq_state *)state)->incoming;
    if (!incoming)
        return;
    if (incoming->socket)
        incoming->driver->close(incoming->socket);
    while (incoming->oldest)
        forget_oldest(incoming);
    endpoint_free(&incoming->place);
    free(incoming);
}

/* Waits only briefly, so that the loader can close. */
static stoker_status receive(const zmq_state *self, message *received, stoker_error **error)
{
    inbox *incoming = self->incoming;
    if (!incoming->driver->usable(incoming->socket))
        return FAIL(error, STOKER_FORKED,
                    "it began to listen before a fork; open a new loader in this process");
    if (!incoming->waiting_since_ns)
        incoming->waiting_since_ns = clock_ns(CLOCK_MONOTONIC);
    bool came =
        incoming->driver->receive(incoming->socket, POLL_MS, -1, received) == SOCKET_MESSAGE;
    double waited =
        (double)(clock_ns(CLOCK_MONOTONIC) - incoming->waiting_since_ns) / NS_PER_SECOND;
    if (!came && (self->timeout == 0 || waited < self->timeout))
        return STOKER_TIMEOUT;
    incoming->waiting_since_ns = 0;
    return came ? STOKER_OK
                : FAIL(error, STOKER_IO, "nothing has come to %s for %g s", incoming->place.address,
                       self->timeout);
}

static kept_message *keep(const message *received)
{
    size_t count = minimum((int64_t)received->count, MESSAGE_MOST_FRAMES), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = size_add(bytes, received->frames[i].bytes);
    kept_message *kept = malloc(size_add(sizeof *kept, bytes));
    if (!kept)
        return NULL;
    *kept = (kept_message){.copy.count = received->count};
    char *at = kept->bytes;
    for (size_t i = 0; i < count; i++) {
        kept->copy.frames[i] = (frame){at, received->frames[i].bytes};
        at = mempcpy(at, received->frames[i].data, received->frames[i].bytes);
    }
    return kept;
}

static stoker_status read_message(const zmq_state *self, int64_t index, stoker_tensor *sent,
                                  stoker_error **error)
{
    inbox *incoming = self->incoming;
    if (!*incoming->unread) {
        message received;
        TRY(receive(self, &received, error));
        if (!(*incoming->unread = keep(&received)))
            return FAIL_MEMORY(error);
    }
    kept_message *next = *incoming->unread;
    next->index = index;
    incoming->unread = &next->next;
    stoker_status status =
        sample_message_read(&next->copy, self->fields, self->field_count, sent, error);
    next->ends = status == STOKER_END;
    if (!next->ends || index > 0)
        return status;
    /* It is the end of the epoch before, whose last batch has been delivered. */
    assert(next == incoming->oldest);
    forget_oldest(incoming);
    return STOKER_TIMEOUT;
}

static stoker_status read_zmq(const void *state, stoker_sample *sample, int64_t index,
                              stoker_error **error)
{
    const zmq_state *self = state;
    if (self->samples && index >= self->samples)
        return STOKER_END;
    stoker_tensor sent[SAMPLE_MOST_FIELDS];
    TRY(read_message(self, index, sent, error));
    for (size_t i = 0; i < self->field_count; i++) {
        const stoker_tensor *output;
        TRY(stoker_sample_output(sample, i, sent[i].shape, &output, error));
        if (tensor_bytes(output))
            memcpy(output->data, sent[i].data, tensor_bytes(output));
    }
    return STOKER_OK;
}

static size_t key_of(const void *state, int64_t index, char *key, size_t capacity)
{
    (void)state;
    return snprintf(key, capacity, "message %" PRId64, index);
}

static stoker_status restart(void *state, int64_t epoch, stoker_error **error)
{
    (void)epoch, (void)error;
    inbox *incoming = ((zmq_state *)state)->incoming;
    incoming->waiting_since_ns = 0;
    if (incoming->oldest && incoming->oldest->ends)
        forget_oldest(incoming);
    incoming->unread = &incoming->oldest;
    return STOKER_OK;
}

static void acknowledge(void *state, int64_t end)
{
    inbox *incoming = ((zmq_state *)state)->incoming;
    while (incoming->unread != &incoming->oldest && incoming->oldest->index < end)
        forget_oldest(incoming);
}

static const stoker_reader reader = {.size = sizeof reader,
                                     .open = open_zmq,
                                     .read = read_zmq,
                                     .key = key_of,
                                     .restart = restart,
                                     .acknowledge = acknowledge};

const stoker_operator read_zmq_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_zmq",
    .doc = "Takes a stream of samples from other programs, over ZeroMQ.\n\n"
           "It listens, and senders connect PUSH sockets. A sample is one message: a JSON header, "
           "then each field's bytes. A malformed message is a bad sample. Samples come in the "
           "order of their arrival, so they cannot be shuffled, repeated or resumed. Needs the "
           "zmq module.",
    .parameters = parameters,
    .state_size = sizeof(zmq_state),
    .setup = setup_zmq,
    .release = release_zmq,
    .reader = &reader,
};
