/* Values for JSON reports, and reading them back to render text. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

enum {
    PKS_REPORT_VERSION = 1 /* the "version" of every command's JSON */
};

/* Any bytes as a JSON string, with what is not UTF-8 replaced; null for NULL. */
json_t *pks_json_text(const char *text);
json_t *pks_json_count(uint64_t count);
json_t *pks_json_rate(double rate); /* to three decimals, and whole where it is whole */
json_t *pks_json_seconds(uint64_t time_ns);
json_t *pks_json_utc(uint64_t utc_ns);          /* null for 0 */
json_t *pks_json_texts(const GPtrArray *texts); /* such as warnings */

/* A member, or 0 or "" where it is missing. `object` may be NULL. */
double pks_json_get_number(const json_t *object, const char *key);
uint64_t pks_json_get_count(const json_t *object, const char *key);
const char *pks_json_get_text(const json_t *object, const char *key);
