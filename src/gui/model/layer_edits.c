#include "model/layer_edits.h"

#include "model/frames.h"
#include "model/stream_edits.h"

/* A stack in the making, where each layer remembers which of its kind it was; 0 for a new one. */
typedef struct {
    size_t count;
    struct layer {
        const pks_proto *proto;
        guint old_nth;
    } layers[PKS_MAX_LAYERS + 1];
} restack;

static guint nth_of_its_kind(const restack *stack, size_t position)
{
    guint nth = 0;
    for (size_t i = 0; i <= position; i++)
        nth += stack->layers[i].proto == stack->layers[position].proto;
    return nth;
}

static restack start_restack(GuiDocument *document)
{
    pks_stack old;
    restack stack = {.count = gui_stream_stack(gui_document_stream(document), &old) ? old.count : 0};
    for (size_t i = 0; i < stack.count; i++) {
        stack.layers[i].proto = old.protos[i];
        stack.layers[i].old_nth = nth_of_its_kind(&stack, i);
    }
    return stack;
}

/* NULL if the field's layer is gone. */
static char *key_in_new_stack(const restack *stack, const pks_field_ref *ref)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->layers[i].old_nth == ref->nth && pks_proto_owns(stack->layers[i].proto, ref->field))
            return gui_field_key(ref->field, nth_of_its_kind(stack, i));
    return NULL;
}

static bool finish_restack(GuiDocument *document, const restack *stack, GError **error)
{
    g_autoptr(GString) source = g_string_new(NULL);
    for (size_t i = 0; i < stack->count; i++)
        g_string_append_printf(source, "%s%s", i ? "/" : "", stack->layers[i].proto->name);
    pks_stack checked;
    if (!pks_stack_parse(source->str, &checked, error))
        return false;

    pks_stream *stream = gui_document_begin_stream(document, NULL);
    g_free(stream->source);
    stream->source = g_strdup(source->str);
    for (guint i = stream->settings->len; i-- > 0;) {
        pks_entry *entry = stream->settings->pdata[i];
        pks_field_ref ref;
        if (!pks_field_ref_parse(entry->key, &ref, NULL) || !ref.field)
            continue;
        g_free(entry->key);
        entry->key = key_in_new_stack(stack, &ref);
        if (!entry->key)
            g_ptr_array_remove_index(stream->settings, i);
    }
    gui_document_end(document);
    return true;
}

/* 0 if it fits nowhere. */
static size_t natural_position(const restack *stack, const pks_proto *proto)
{
    for (size_t at = stack->count; at > 0; at--)
        if (pks_proto_carried(stack->layers[at - 1].proto, proto) &&
            (at == stack->count || pks_proto_carried(proto, stack->layers[at].proto)))
            return at;
    return 0;
}

/* Drops the layers inside the innermost one that could carry `proto`, and gives their labels. */
static char *make_room(restack *stack, const pks_proto *proto)
{
    size_t kept = stack->count;
    while (kept && !pks_proto_carried(stack->layers[kept - 1].proto, proto))
        kept--;
    if (!kept)
        return NULL;
    GString *labels = g_string_new(NULL);
    for (size_t i = kept; i < stack->count; i++)
        g_string_append_printf(labels, "%s%s", i > kept ? ", " : "", stack->layers[i].proto->label);
    stack->count = kept;
    return g_string_free(labels, FALSE);
}

/* The parser also lets a layer leave out the only one that it can follow, as in eth/ip/dns. */
static bool can_follow(GuiDocument *document, const pks_proto *proto)
{
    g_autofree char *source = g_strconcat(gui_document_stream(document)->source, "/", proto->name, NULL);
    return pks_stack_parse(source, &(pks_stack){0}, NULL);
}

bool gui_layers_add(GuiDocument *document, const pks_proto *proto, char **replaced, GError **error)
{
    restack stack = start_restack(document);
    size_t position = natural_position(&stack, proto);
    *replaced = position || can_follow(document, proto) ? NULL : make_room(&stack, proto);
    position = position ?: stack.count;
    for (size_t i = stack.count++; i > position; i--)
        stack.layers[i] = stack.layers[i - 1];
    stack.layers[position] = (struct layer){.proto = proto};
    return finish_restack(document, &stack, error);
}

bool gui_layers_remove(GuiDocument *document, size_t position, GError **error)
{
    restack stack = start_restack(document);
    for (size_t i = position + 1; i < stack.count; i++)
        stack.layers[i - 1] = stack.layers[i];
    stack.count--;
    return finish_restack(document, &stack, error);
}

bool gui_layers_swap(GuiDocument *document, size_t first, size_t second, GError **error)
{
    restack stack = start_restack(document);
    struct layer moved = stack.layers[first];
    stack.layers[first] = stack.layers[second];
    stack.layers[second] = moved;
    return finish_restack(document, &stack, error);
}
