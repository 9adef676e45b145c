#include "frame/frame.h"
#include "proto/table.h"

bool pks_stack_looks_like(const char *text)
{
    g_autofree char *first = g_strndup(text, strcspn(text, "/"));
    return pks_proto_find(first) && !strchr(text, '.');
}

static bool refuse_order(const char *text, const pks_proto *outer, const pks_proto *inner, GError **error)
{
    g_autoptr(GString) carriers = g_string_new(NULL);
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++)
        if (pks_proto_carried(*proto, inner))
            g_string_append_printf(carriers, carriers->len ? ", %s" : "%s", (*proto)->name);
    return pks_fail_input(error, "%s: %s cannot follow %s; put it after one of: %s", text, inner->name,
                          outer->name, carriers->str);
}

static bool push(const char *text, pks_stack *stack, const pks_proto *proto, GError **error)
{
    if (stack->count == 0 && proto != &pks_proto_eth)
        return pks_fail_input(error, "%s: a frame starts with eth; write a stack such as eth/ip/udp", text);
    const pks_proto *outer = stack->count ? stack->protos[stack->count - 1] : NULL;
    if (outer && !pks_proto_carried(outer, proto)) {
        const pks_proto *between =
            outer->child && pks_proto_carried(outer->child, proto) ? outer->child : proto->parent;
        if (!between || !pks_proto_carried(outer, between))
            return refuse_order(text, outer, proto, error);
        if (!push(text, stack, between, error))
            return false;
    }
    if (stack->count == PKS_MAX_LAYERS)
        return pks_fail_input(error, "%s has too many layers; use at most %d", text, PKS_MAX_LAYERS);
    stack->protos[stack->count++] = proto;
    return true;
}

bool pks_stack_parse(const char *text, pks_stack *stack, GError **error)
{
    g_auto(GStrv) names = g_strsplit(text, "/", PKS_MAX_LAYERS + 2);
    stack->count = 0;
    for (char **name = names; *name; name++) {
        const pks_proto *proto = pks_proto_find(g_strstrip(*name));
        if (!proto) {
            pks_proto_refuse_name(*name, error);
            g_prefix_error(error, "%s: ", text);
            return false;
        }
        if (!push(text, stack, proto, error))
            return false;
    }
    return stack->count || pks_fail_input(error, "the layer stack is empty; write one such as eth/ip/udp");
}
