/* Amazon's settings, credentials and signatures. */
#ifndef STOKER_MODULES_CURL_AWS_H
#define STOKER_MODULES_CURL_AWS_H

#include "modules/curl/secrets.h"

#define AWS_DEFAULT_REGION "us-east-1"
#define AWS_PROFILE_VARIABLES                                                                      \
    "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"

extern const secret_source aws_settings, aws_credentials;

/* The chosen profile of ~/.aws/credentials and ~/.aws/config. */
typedef struct aws_profile {
    const char *name;
    buffer pairs; /* Each key and each value ends with a NUL. */
} aws_profile;

/* Free `pairs.data` after a failure too. */
storage_result aws_profile_read(aws_profile *profile, storage_cause *cause);
/* Or NULL. A nested key is written as "s3.endpoint_url". */
const char *aws_profile_get(const aws_profile *profile, const char *key);
bool aws_region_is_valid(const char *region);

/* Adds the headers of Signature Version 4 to a GET for S3. The URL's path and query are signed as
 * they are, so they must be escaped and in order. False without memory. */
bool aws_sign(http_request *request, const credentials *keys, const char *region, time_t now);

#endif
