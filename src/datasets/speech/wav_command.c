/* Recognises the shell commands in speech manifests that only unpack a file. None is ever run. */
#include <string.h>

#include "datasets/speech/utterances.h"
#include "io/path.h"

enum { MOST_WORDS = 16 };

/* False where a shell would do more than take out quotes. The list ends with NULL. */
static bool split_words(char *text, const char *words[MOST_WORDS + 1])
{
    int count = 0;
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        if (count == MOST_WORDS || *text == '#' || *text == '~')
            return false;
        char *end = text, quote = 0;
        words[count++] = text;
        for (; *text && (quote || !strchr(" \t", *text)); text++) {
            if (quote != '\'' && strchr(quote ? "$`\\" : "$`\\|&;<>()*?[{\n", *text))
                return false;
            if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = quote ? '\0' : *text;
            else
                *end++ = *text;
        }
        if (quote)
            return false;
        text += *text != '\0';
        *end = '\0';
    }
    words[count] = NULL;
    return count > 0;
}

static bool is(const char *word, const char *wanted)
{
    return word && strcmp(word, wanted) == 0;
}

static bool is_file(const char *word)
{
    return word && word[0] && word[0] != '-';
}

static const char *file_of_flac(const char *const *words)
{
    const char *file = NULL;
    bool decodes = false, writes_out = false;
    for (; *words; words++) {
        const char *word = *words;
        bool is_short = word[0] == '-' && word[1] && !word[1 + strspn(word + 1, "cdsf")];
        if (is_file(word) && !file)
            file = word;
        else if (!is_short && !is(word, "--decode") && !is(word, "--stdout") &&
                 !is(word, "--silent") && !is(word, "--totally-silent"))
            return NULL;
        decodes |= is_short ? strchr(word, 'd') != NULL : is(word, "--decode");
        writes_out |= is_short ? strchr(word, 'c') != NULL : is(word, "--stdout");
    }
    return decodes && writes_out ? file : NULL;
}

/* Only lossless formats: sox's decoder of MP3 starts at another sample than FFmpeg's. */
static const char *file_of_sox(const char *const *words)
{
    static const char *const lossless[] = {"wav", "flac", "sph", "aif", "aiff", "au", "w64", NULL};
    const char *type = is(words[0], "-t") ? words[1] : NULL;
    words += type ? 2 : 0;
    bool converts = is_file(words[0]) && is(words[1], "-t") && is(words[2], "wav") &&
                    is(words[3], "-") && !words[4];
    return converts && text_find(lossless, type ? type : path_extension(words[0])) >= 0 ? words[0]
                                                                                        : NULL;
}

/* Its -p turns mu-law into the 16-bit values that it stands for. */
static const char *file_of_sph2pipe(const char *const *words, int64_t *channel)
{
    for (; words[0] && words[1]; words++) {
        if (is(words[0], "-c") && (is(words[1], "1") || is(words[1], "2")))
            *channel = **++words - '1';
        else if (is(words[0], "-f") && (is(words[1], "wav") || is(words[1], "rif")))
            words++;
        else if (!is(words[0], "-p"))
            return NULL;
    }
    return is_file(words[0]) ? words[0] : NULL;
}

bool wav_command_file(char *command, const char **file, int64_t *channel)
{
    const char *words[MOST_WORDS + 1] = {0};
    *file = NULL;
    *channel = ALL_CHANNELS;
    if (!split_words(command, words))
        return false;
    const char *slash = strrchr(words[0], '/'), *program = slash ? slash + 1 : words[0];
    if (is(program, "flac"))
        *file = file_of_flac(words + 1);
    else if (is(program, "sox"))
        *file = file_of_sox(words + 1);
    else if (is(program, "sph2pipe"))
        *file = file_of_sph2pipe(words + 1, channel);
    else if (is(program, "cat") && is_file(words[1]) && !words[2])
        *file = words[1];
    return *file;
}
