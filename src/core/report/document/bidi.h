/* Keeps text that runs from right to left from reordering what stands around it. Both take valid UTF-8, and
 * give text with no such letters back as it is. The caller frees the result. */
#pragma once

/* For one user's text that is to be joined with others on a line. */
char *pks_bidi_isolate(const char *text);

/* For a sentence of ours that may quote names. Each run of such words is set apart. */
char *pks_bidi_isolate_words(const char *text);
