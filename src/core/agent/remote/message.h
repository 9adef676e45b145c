/* The conversation with an end of the link: one JSON object a line. The far end opens with a greeting, then
 * answers each request, {"do": VERB, ...}, with a reply or an {"error": ...}. Everything here is pure, and a
 * reader checks all that it is given. */
#pragma once

#include <jansson.h>

#include "engine/sender.h"

enum {
    PKS_PROTOCOL_VERSION = 5,
    PKS_MAX_MESSAGE_BYTES = 64 << 20,
};

json_t *pks_message_parse(const char *line, size_t length, GError **error);

bool pks_refuse_nonsense(GError **error);

/* As json_unpack. */
bool pks_message_read(json_t *message, GError **error, const char *format, ...);

json_t *pks_greeting_new(void);
bool pks_is_greeting(const json_t *message);
bool pks_greeting_check(json_t *greeting, GError **error);

/* A reply that carries an error; and false, with that error, for such a reply. */
json_t *pks_error_pack(const GError *error);
bool pks_reply_check(json_t *reply, GError **error);

/* Words for people. What is not UTF-8, and on the way out any control character, is replaced. */
json_t *pks_words_pack(const char *text);
char *pks_words_unpack(const json_t *json);
const char *pks_words_keep(const json_t *json, GStringChunk *strings);
json_t *pks_warnings_pack(const GPtrArray *warnings);
void pks_warnings_unpack(const json_t *json, const char *prefix, GPtrArray *warnings);

json_t *pks_plan_pack(const pks_plan *plan);
pks_plan *pks_plan_unpack(json_t *json, GError **error);

/* The strings of `info` are kept in `strings`. */
json_t *pks_port_info_pack(const pks_port_info *info);
bool pks_port_info_unpack(json_t *json, GStringChunk *strings, pks_port_info *info, GError **error);
