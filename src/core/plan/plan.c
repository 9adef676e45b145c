#include "plan/plan.h"

static void entry_free(gpointer data)
{
    pks_entry *entry = data;
    g_free(entry->key);
    g_free(entry->value);
    g_free(entry);
}

static pks_comments comments_new(void)
{
    return (pks_comments){g_ptr_array_new_with_free_func(entry_free),
                          g_ptr_array_new_with_free_func(entry_free)};
}

static void comments_clear(pks_comments *comments)
{
    g_ptr_array_unref(comments->above);
    g_ptr_array_unref(comments->beside);
}

static void comments_share(pks_comments *to, const pks_comments *from)
{
    comments_clear(to);
    *to = (pks_comments){g_ptr_array_ref(from->above), g_ptr_array_ref(from->beside)};
}

static void stream_free(gpointer data)
{
    pks_stream *stream = data;
    g_free(stream->name);
    g_free(stream->source);
    g_ptr_array_unref(stream->settings);
    comments_clear(&stream->comments);
    g_free(stream);
}

pks_plan *pks_plan_new(void)
{
    pks_plan *plan = g_new0(pks_plan, 1);
    plan->options = g_ptr_array_new_with_free_func(entry_free);
    plan->streams = g_ptr_array_new_with_free_func(stream_free);
    plan->ports = g_ptr_array_new_with_free_func(stream_free);
    plan->comments = comments_new();
    return plan;
}

static gpointer entry_copy(gconstpointer data, G_GNUC_UNUSED gpointer context)
{
    const pks_entry *entry = data;
    pks_entry *copy = g_new(pks_entry, 1);
    *copy = (pks_entry){g_strdup(entry->key), g_strdup(entry->value), entry->line};
    return copy;
}

static pks_stream *stream_new(const char *name, const char *source)
{
    pks_stream *stream = g_new(pks_stream, 1);
    *stream = (pks_stream){g_strdup(name), g_strdup(source), g_ptr_array_new_with_free_func(entry_free), 0,
                           comments_new()};
    return stream;
}

pks_stream *pks_stream_copy(const pks_stream *stream)
{
    pks_stream *copy = stream_new(stream->name, stream->source);
    copy->line = stream->line;
    comments_share(&copy->comments, &stream->comments);
    g_ptr_array_extend(copy->settings, stream->settings, entry_copy, NULL);
    return copy;
}

static gpointer stream_copy(gconstpointer stream, G_GNUC_UNUSED gpointer context)
{
    return pks_stream_copy(stream);
}

pks_plan *pks_plan_copy(const pks_plan *plan)
{
    pks_plan *copy = pks_plan_new();
    copy->path = g_strdup(plan->path);
    copy->base_dir = g_strdup(plan->base_dir);
    copy->own_options = plan->own_options;
    comments_share(&copy->comments, &plan->comments);
    g_ptr_array_extend(copy->options, plan->options, entry_copy, NULL);
    g_ptr_array_extend(copy->streams, plan->streams, stream_copy, NULL);
    g_ptr_array_extend(copy->ports, plan->ports, stream_copy, NULL);
    return copy;
}

void pks_plan_free(pks_plan *plan)
{
    if (!plan)
        return;
    g_free(plan->path);
    g_free(plan->base_dir);
    g_ptr_array_unref(plan->options);
    g_ptr_array_unref(plan->streams);
    g_ptr_array_unref(plan->ports);
    comments_clear(&plan->comments);
    g_free(plan);
}

pks_stream *pks_plan_add_stream(pks_plan *plan, const char *name, const char *source)
{
    g_autofree char *by_position = g_strdup_printf("s%u", plan->streams->len + 1);
    pks_stream *stream = stream_new(name ? name : by_position, source);
    g_ptr_array_add(plan->streams, stream);
    return stream;
}

int pks_plan_find_port(const pks_plan *plan, const char *name)
{
    for (guint i = 0; i < plan->ports->len; i++)
        if (g_ascii_strcasecmp(((const pks_stream *)plan->ports->pdata[i])->name, name) == 0)
            return (int)i;
    return -1;
}

pks_stream *pks_plan_add_port(pks_plan *plan, const char *name, const char *port, GError **error)
{
    if (!*name || name[strspn(name, PKS_PORT_NAME_CHARACTERS)] || g_ascii_strcasecmp(name, "none") == 0)
        pks_fail_input(
            error, "'%.60s' cannot name a port; use letters, digits, - and _, and not the word none", name);
    else if (pks_plan_find_port(plan, name) >= 0)
        pks_fail_input(error, "two ports are named %s; give each its own name", name);
    else if (plan->ports->len == PKS_MAX_PORTS)
        pks_fail_input(error, "there are over %d ports; use fewer", PKS_MAX_PORTS);
    else {
        g_ptr_array_add(plan->ports, stream_new(name, port));
        return plan->ports->pdata[plan->ports->len - 1];
    }
    return NULL;
}

bool pks_plan_check_names(const pks_plan *plan, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->streams->len; i++) {
        pks_stream *stream = plan->streams->pdata[i];
        const pks_stream *earlier = g_hash_table_lookup(seen, stream->name);
        if (earlier && plan->path && stream->line)
            return pks_fail_input(error, "%s:%d: stream %s is already on line %d; give each its own name",
                                  plan->path, stream->line, stream->name, earlier->line);
        if (earlier)
            return pks_fail_input(error, "two streams are named %s; give each its own name", stream->name);
        g_hash_table_insert(seen, stream->name, stream);
    }
    return true;
}

pks_entry *pks_entries_find(const GPtrArray *entries, const char *key)
{
    for (guint i = 0; i < entries->len; i++) {
        pks_entry *entry = entries->pdata[i];
        if (g_ascii_strcasecmp(entry->key, key) == 0)
            return entry;
    }
    return NULL;
}

const char *pks_entries_get(const GPtrArray *entries, const char *key)
{
    const pks_entry *entry = pks_entries_find(entries, key);
    return entry ? entry->value : NULL;
}

pks_entry *pks_entries_add(GPtrArray *entries, const char *key, const char *value)
{
    pks_entry *entry = g_new(pks_entry, 1);
    *entry = (pks_entry){g_ascii_strdown(key, -1), g_strdup(value), 0};
    g_ptr_array_add(entries, entry);
    return entry;
}

void pks_entries_remove(GPtrArray *entries, const char *key)
{
    for (pks_entry *entry; (entry = pks_entries_find(entries, key));)
        g_ptr_array_remove(entries, entry);
}

void pks_entries_set(GPtrArray *entries, const char *key, const char *value)
{
    pks_entry *entry = pks_entries_find(entries, key);
    if (!value) {
        g_ptr_array_remove(entries, entry);
        return;
    }
    entry = entry ?: pks_entries_add(entries, key, NULL);
    char *copy = g_strdup(value); /* before the free: `value` may be the old one */
    g_free(entry->value);
    entry->value = copy;
    entry->line = 0;
}
