/* Which addresses may be used without keys, and the files that keys are kept in. */
#ifndef STOKER_IO_SOCKETS_ENDPOINT_H
#define STOKER_IO_SOCKETS_ENDPOINT_H

#include "io/sockets/messages.h"

/* Checks an address, and that keys come with it unless only this machine can reach it. Opens
 * nothing. `peer_keys` is the file of allowed clients or, to connect, of the server's key. */
stoker_status endpoint_check(const char *address, bool listens, const char *secret_key,
                             const char *peer_keys, stoker_error **error);
/* Checks likewise, and reads the keys. Free the endpoint after a failure too. */
stoker_status endpoint_read(endpoint *place, const char *address, bool listens,
                            const char *secret_key, const char *peer_keys, stoker_error **error);
void endpoint_free(endpoint *place);

stoker_status message_driver_find(const message_driver **driver, stoker_error **error);

#endif
