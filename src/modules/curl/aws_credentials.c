/* Finds credentials where Amazon's own tools look, and in their order. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "modules/curl/aws.h"
#include "modules/curl/store.h"
#include "modules/curl/url.h"
#include "modules/curl/xml.h"

enum { LONGEST_REPLY = 64 << 10, METADATA_TIMEOUT_SECONDS = 2 };

static bool is_on(const char *variable)
{
    const char *value = setting(variable);
    return value && text_find((const char *const[]){"1", "true", "yes", "on", NULL}, value) >= 0;
}

/* RFC 3339. 0 for anything else, which only leaves the renewal to its usual interval. */
static time_t parse_time(const char *text)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return 0;
    strptime(rest + strspn(rest, ".0123456789"), "%z", &zone);
    return timegm(&parts) - zone.tm_gmtoff;
}

static storage_result take_keys(credentials *found, const char *key_id, const char *secret,
                                const char *token, const char *origin, storage_cause *cause)
{
    if (!key_id || !secret)
        return say(cause, STORAGE_REFUSED, "%s gives no %s", origin,
                   key_id ? "secret access key" : "access key ID");
    return keep_text(&found->key_id, key_id) && keep_text(&found->secret, secret) &&
                   keep_text(&found->token, token && *token ? token : NULL)
               ? STORAGE_OK
               : STORAGE_NO_MEMORY;
}

static const char *member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static storage_result take_json(credentials *found, const char *text, const char *origin,
                                storage_cause *cause)
{
    json_t *keys = json_loads(text ? text : "", 0, NULL);
    const char *token = member(keys, "SessionToken");
    found->expires = parse_time(member(keys, "Expiration"));
    storage_result result =
        take_keys(found, member(keys, "AccessKeyId"), member(keys, "SecretAccessKey"),
                  token ? token : member(keys, "Token"), origin, cause);
    json_decref(keys);
    return result;
}

/* No redirect is followed, so what the request holds stays with this host. */
static storage_result ask(http_request *request, const char *service, storage_cause *cause)
{
    request->most_bytes = LONGEST_REPLY;
    CHECK(http_perform(&request, 1, cause));
    storage_cause why = {0};
    char code[ERROR_CODE_BYTES];
    storage_result result = judge_reply(&request->reply, &why);
    buffer_add(&request->reply.body, "", 0);
    if (result == STORAGE_OK)
        return request->reply.body.failed ? STORAGE_NO_MEMORY : STORAGE_OK;
    xml_error_code(&request->reply.body, code);
    return say(cause, result, "%s gives no credentials: %s%s%s", service, why.text,
               *code ? ": " : "", code);
}

static storage_result take_role(credentials *found, const buffer *reply, storage_cause *cause)
{
    char *key_id = xml_find(reply, "/AccessKeyId"), *secret = xml_find(reply, "/SecretAccessKey");
    char *token = xml_find(reply, "/SessionToken"), *expires = xml_find(reply, "/Expiration");
    found->expires = parse_time(expires);
    storage_result result = take_keys(found, key_id, secret, token, "STS", cause);
    free(key_id);
    free(secret);
    free(token);
    free(expires);
    return result;
}

static storage_result locate_sts(const aws_profile *profile, char **url, storage_cause *cause)
{
    const char *endpoint = setting("AWS_ENDPOINT_URL_STS");
    endpoint = endpoint ? endpoint : setting("AWS_ENDPOINT_URL");
    endpoint = endpoint ? endpoint : aws_profile_get(profile, "sts.endpoint_url");
    endpoint = endpoint ? endpoint : aws_profile_get(profile, "endpoint_url");
    credentials settings;
    storage_result result = secrets_get(&aws_settings, &settings, cause);
    *url =
        url_of_aws_service(endpoint, "sts", settings.region ? settings.region : AWS_DEFAULT_REGION);
    credentials_free(&settings);
    return result;
}

static storage_result from_web_identity(credentials *found, const aws_profile *profile,
                                        const char *file, const char *role, storage_cause *cause)
{
    const char *session = setting("AWS_ROLE_SESSION_NAME");
    session = session ? session : aws_profile_get(profile, "role_session_name");
    char *token;
    if (!role)
        return say(cause, STORAGE_REFUSED, "a web identity needs AWS_ROLE_ARN, or a role_arn");
    CHECK(secrets_read_file(file, &token, cause));
    buffer form = {0};
    buffer_print(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=");
    url_add_escaped(&form, role, "");
    buffer_print(&form, "&RoleSessionName=");
    url_add_escaped(&form, session ? session : "stoker", "");
    buffer_print(&form, "&WebIdentityToken=");
    url_add_escaped(&form, token, "");
    http_request request = {.form = form.data, .out_of_memory = form.failed};
    storage_result result = locate_sts(profile, &request.url, cause);
    if (result == STORAGE_OK && (result = ask(&request, "STS", cause)) == STORAGE_OK)
        result = take_role(found, &request.reply.body, cause);
    http_request_free(&request);
    free(form.data);
    free(token);
    return result;
}

static http_request metadata_request(char *url)
{
    return (http_request){
        .url = url, .no_proxy = true, .timeout_ns = METADATA_TIMEOUT_SECONDS * NS_PER_SECOND};
}

static storage_result from_container(credentials *found, const char *full, const char *relative,
                                     storage_cause *cause)
{
    static const char service[] = "the container's credential service";
    const char *file = setting("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    char *read = NULL;
    if (file)
        CHECK(secrets_read_file(file, &read, cause));
    const char *token = read ? read : setting("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    http_request request = metadata_request(
        full ? strdup(full)
             : text_format("http://169.254.170.2/%s", relative + (*relative == '/')));
    if (token)
        http_add_header(&request, "Authorization: %s", token);
    storage_result result = ask(&request, service, cause);
    if (result == STORAGE_OK)
        result = take_json(found, request.reply.body.data, service, cause);
    http_request_free(&request);
    free(read);
    return result;
}

/* IMDSv2: a session's token, then the role's name, then its keys. */
static storage_result from_instance(credentials *found, storage_cause *cause)
{
    enum { SESSION, ROLE, KEYS, STEPS };
    static const char service[] = "the instance's metadata service";
    char *base =
        url_of_endpoint(setting("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "http://169.254.169.254");
    http_request steps[STEPS] = {0};
    storage_result result = base ? STORAGE_OK : STORAGE_NO_MEMORY;
    for (int step = 0; result == STORAGE_OK && step < STEPS; step++) {
        buffer url = {0};
        buffer_print(&url, "%s/latest/%s", base,
                     step == SESSION ? "api/token" : "meta-data/iam/security-credentials/");
        if (step == KEYS)
            url_add_escaped(&url, strsep(&(char *){steps[ROLE].reply.body.data}, "\r\n"), "+=,@");
        steps[step] = metadata_request(url_finish(&url));
        if (step == SESSION) {
            steps[step].method = "PUT";
            http_add_header(&steps[step], "Content-Length: 0");
            http_add_header(&steps[step], "X-aws-ec2-metadata-token-ttl-seconds: 60");
        } else {
            http_add_header(&steps[step], "X-aws-ec2-metadata-token: %s",
                            steps[SESSION].reply.body.data);
        }
        result = ask(&steps[step], service, cause);
    }
    if (result == STORAGE_OK)
        result = take_json(found, steps[KEYS].reply.body.data, service, cause);
    for (int step = 0; step < STEPS; step++)
        http_request_free(&steps[step]);
    free(base);
    return result;
}

static storage_result from_process(credentials *found, const char *command, storage_cause *cause)
{
    char *output = NULL;
    CHECK(secrets_run(command, "credential_process", &output, cause));
    storage_result result = take_json(found, output, "credential_process", cause);
    free(output);
    return result;
}

static storage_result from_roles(credentials *found, storage_cause *cause)
{
    if (!is_on("STOKER_AWS_METADATA"))
        return STORAGE_OK;
    const char *full = setting("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    const char *relative = setting("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    if (full || relative)
        return from_container(found, full, relative, cause);
    return is_on("AWS_EC2_METADATA_DISABLED") ? STORAGE_OK : from_instance(found, cause);
}

static storage_result from_profile(credentials *found, const aws_profile *profile,
                                   storage_cause *cause)
{
    const char *file = setting("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (file)
        return from_web_identity(found, profile, file, setting("AWS_ROLE_ARN"), cause);
    const char *role = aws_profile_get(profile, "role_arn");
    if ((file = aws_profile_get(profile, "web_identity_token_file")))
        return from_web_identity(found, profile, file, role, cause);
    if (role || aws_profile_get(profile, "sso_account_id"))
        return say(cause, STORAGE_REFUSED,
                   "the AWS profile \"%s\" assumes a role or uses SSO; choose one with "
                   "credential_process = aws configure export-credentials --profile %s",
                   profile->name, profile->name);
    const char *key_id = aws_profile_get(profile, "aws_access_key_id");
    if (key_id)
        return take_keys(found, key_id, aws_profile_get(profile, "aws_secret_access_key"),
                         aws_profile_get(profile, "aws_session_token"), "the AWS profile", cause);
    const char *command = aws_profile_get(profile, "credential_process");
    return command ? from_process(found, command, cause) : from_roles(found, cause);
}

static storage_result find_credentials(credentials *found, storage_cause *cause)
{
    const char *key_id = setting("AWS_ACCESS_KEY_ID");
    if (is_on("AWS_NO_SIGN_REQUEST"))
        return STORAGE_OK;
    if (key_id)
        return take_keys(found, key_id, setting("AWS_SECRET_ACCESS_KEY"),
                         setting("AWS_SESSION_TOKEN"), "the environment", cause);
    aws_profile profile;
    storage_result result = aws_profile_read(&profile, cause);
    if (result == STORAGE_OK)
        result = from_profile(found, &profile, cause);
    free(profile.pairs.data);
    return result;
}

const secret_source aws_credentials = {
    SECRET_AWS,
    (const char *const[]){
        AWS_PROFILE_VARIABLES, "AWS_NO_SIGN_REQUEST", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "STOKER_AWS_METADATA",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_EC2_METADATA_SERVICE_ENDPOINT", NULL},
    find_credentials};
