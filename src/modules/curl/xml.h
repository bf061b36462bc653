/* Reads the small XML documents that S3 and STS send. */
#ifndef STOKER_MODULES_CURL_XML_H
#define STOKER_MODULES_CURL_XML_H

#include "base/text.h"

/* Gets each element at its end: its path, as "/Error/Code", and the text after its last child. */
typedef void xml_visitor(void *user, const char *path, const char *text);

/* False unless the whole document is well formed. */
bool xml_read(const buffer *document, xml_visitor *visit, void *user);
/* The text of the first element whose path ends so, to free(); or NULL. */
char *xml_find(const buffer *document, const char *ending);

enum { ERROR_CODE_BYTES = 64 };
/* The code of an error, as "NoSuchKey", or "" unless it is one plain word. */
void xml_error_code(const buffer *document, char code[ERROR_CODE_BYTES]);

#endif
