/* What to send, as the user wrote it. Values stay text, so a plan is saved as it was typed. */
#pragma once

#include "base/limits.h"
#include "base/units.h"

enum {
    PKS_PLAN_VERSION = 2,
    PKS_MAX_STREAM_SETTINGS = 1024,
};

typedef struct {
    char *key; /* lower case */
    char *value;
    int line; /* in the plan's file; 0 if it came from elsewhere */
} pks_entry;

/* The comments in one section of a plan's file, as pks_entry under the key of their line. They are apart
 * from that line's own entry so that they outlive it. Only the reader changes them: copies share them. */
typedef struct {
    GPtrArray *above;  /* whole lines, with the blank ones among them */
    GPtrArray *beside; /* from the # or ; on */
} pks_comments;

#define PKS_PORT_NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"

/* Places for comments that are not keys. No key starts with a [. */
#define PKS_AT_HEADING "[heading"
#define PKS_AT_END "[end"

typedef struct {
    char *name;
    char *source;        /* a layer stack or a capture's path */
    GPtrArray *settings; /* pks_entry, in the order given; no key twice */
    int line;
    pks_comments comments;
} pks_stream;

typedef struct {
    char *path;         /* of its file, for messages; may be NULL */
    char *base_dir;     /* where relative paths start; NULL for the working directory */
    GPtrArray *options; /* pks_entry, by long name; `command` is send (the default) or a test's name */
    GPtrArray *streams; /* pks_stream */
    GPtrArray *ports;   /* pks_stream, whose source is a port; its settings are address and gateway */
    const struct pks_option *own_options; /* the table of a command that is not a plan; else NULL */
    pks_comments comments;                /* of [plan], and of the top of the file */
} pks_plan;

pks_plan *pks_plan_new(void);
pks_plan *pks_plan_copy(const pks_plan *plan);
void pks_plan_free(pks_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_plan, pks_plan_free)

pks_stream *pks_stream_copy(const pks_stream *stream); /* to add to a plan */

/* With no name, it is called s1, s2, ... by its position. */
pks_stream *pks_plan_add_stream(pks_plan *plan, const char *name, const char *source);

/* Refuses a name that is taken or that `from=` and `to=` could not give, and one port too many. */
pks_stream *pks_plan_add_port(pks_plan *plan, const char *name, const char *port, GError **error);
int pks_plan_find_port(const pks_plan *plan, const char *name); /* -1 if there is none */

/* Refuses a name that two streams share. */
bool pks_plan_check_names(const pks_plan *plan, GError **error);

/* For `settings` and `options`. A NULL value removes the key. Nothing is checked here. */
void pks_entries_set(GPtrArray *entries, const char *key, const char *value);
const char *pks_entries_get(const GPtrArray *entries, const char *key);
pks_entry *pks_entries_find(const GPtrArray *entries, const char *key);

/* For an option that repeats, of which those above see only the first. */
pks_entry *pks_entries_add(GPtrArray *entries, const char *key, const char *value);
void pks_entries_remove(GPtrArray *entries, const char *key);

/* Adds the streams in a command line's words: a source starts a stream, and settings before the first
 * source apply to all. With no source among them, `default_source` is used if it is not NULL: a
 * source, then any settings, with spaces between. */
bool pks_plan_add_words(pks_plan *plan, const char *const *words, const char *default_source, GError **error);

/* Lays a command line over a loaded plan: `options` replace the plan's, and the key=value `words` replace
 * those of every stream. Their paths start at the working directory. */
bool pks_plan_override(pks_plan *plan, const GPtrArray *options, const char *const *words, GError **error);
bool pks_plan_override_ports(pks_plan *plan, const pks_plan *given, GError **error);

/* What a named port is, with any path in it resolved. */
char *pks_plan_port_device(const pks_plan *plan, const pks_stream *port);

/* The arguments after `pktsmith` that do what the plan does; unquoted. Free with g_strfreev. */
char **pks_plan_to_words(const pks_plan *plan);
char *pks_plan_to_command_line(const pks_plan *plan);

/* These check the options and the names of settings; pks_stream_spec_new checks the settings' values. */
pks_plan *pks_plan_load(const char *path, GError **error); /* "-" is stdin */
pks_plan *pks_plan_load_until_nul(GError **error);         /* from stdin, which stays open */
pks_plan *pks_plan_parse(const char *text, size_t length, const char *path, GError **error);

/* Paths are rewritten to start at `base_dir`; they are made absolute if that is NULL. Comments are left
 * out, since this text goes to other machines and into reports. */
char *pks_plan_to_text(const pks_plan *plan, const char *base_dir);

/* With its comments. Those of a key that is gone move to the end of their section. */
bool pks_plan_save(const pks_plan *plan, const char *path, GError **error);
