/* The drawings of a document. The caller unrefs the bytes. */
#pragma once

#include "report/document/document.h"

/* `warnings` may be NULL. */
typedef GBytes *pks_format(const pks_document *document, GPtrArray *warnings, GError **error);

/* One page with no outside parts. */
pks_format pks_document_html;

/* A4 pages. It warns of characters that no font on this machine has. */
pks_format pks_document_pdf;

/* The cases, with the facts as properties. An inconclusive case is an error. */
pks_format pks_document_junit;

/* By the ending of a file's name; "-" is HTML. */
pks_format *pks_format_of(const char *path, GError **error);

/* Replaces the file whole, in the format of its name. */
bool pks_document_save(const pks_document *document, const char *path, GPtrArray *warnings, GError **error);
