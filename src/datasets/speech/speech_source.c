/* Tells which reader a source of speech is for. */
#include "datasets/speech/speech_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/tables/compressed_text.h"
#include "datasets/tables/json_scanner.h"
#include "io/path.h"
#include "io/storage.h"

/* What cannot be read is left for read_manifest to report. */
static bool is_lhotse(const char *path)
{
    json_scanner json = {.path = path};
    if (storage_kind_of(path) != STORAGE_FILE ||
        text_reader_open(path, NULL, &archive_decompressor, &json.reader, NULL) != STOKER_OK)
        return false;
    bool has_row = scanner_next(&json) && (json.kind != TOKEN_LIST || scanner_next(&json));
    bool found = false;
    for (has_row &= json.kind == TOKEN_OBJECT; has_row && !found && scanner_next(&json);) {
        found = json.kind >= TOKEN_LIST &&
                (scanner_key_is(&json, "recording") || scanner_key_is(&json, "sources") ||
                 scanner_key_is(&json, "tracks"));
        scanner_skip(&json);
    }
    scanner_finish(&json);
    text_reader_close(json.reader);
    return found;
}

stoker_status speech_source_kind(const char *source, source_kind *kind, stoker_error **error)
{
    if (strcmp(path_extension(source), "scp") == 0) {
        *kind = (source_kind){"read_kaldi", "path"};
    } else if (strcmp(kind->reader, "read_list") == 0) {
        *kind = (source_kind){is_lhotse(source) ? "read_lhotse" : "read_manifest", "path"};
    } else if (strcmp(kind->reader, "read_folder") == 0) {
        char *listing = path_join(source, "wav.scp");
        if (!listing)
            return FAIL_MEMORY(error);
        if (storage_kind_of(listing) == STORAGE_FILE)
            *kind = (source_kind){"read_kaldi", "path"};
        free(listing);
    }
    return STOKER_OK;
}
