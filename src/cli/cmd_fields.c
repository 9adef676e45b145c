#include <stdio.h>

#include "cli.h"
#include "proto/proto.h"
#include "report/json.h"

enum {
    LINE_COLUMNS = 100,
    NAMES_INDENT = 6,
};

static const pks_option OPTIONS[] = {
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the layers and their fields as JSON", NULL},
    {0},
};

static const char *const KINDS[] = {
    [PKS_KIND_NUMBER] = "number", [PKS_KIND_HEX] = "hex",   [PKS_KIND_MAC] = "mac",
    [PKS_KIND_IPV4] = "ipv4",     [PKS_KIND_IPV6] = "ipv6", [PKS_KIND_BYTES] = "bytes",
};

static const char *const NOTATIONS[] = {
    [PKS_BYTES_HEX] = "bytes",
    [PKS_BYTES_IPV4_LIST] = "ipv4-list",
    [PKS_BYTES_IPV6_LIST] = "ipv6-list",
    [PKS_BYTES_DOMAIN_NAME] = "name",
};

static const char *kind_of(const pks_field *field)
{
    return field->kind == PKS_KIND_BYTES ? NOTATIONS[field->notation] : KINDS[field->kind];
}

/* NULL for a field that is automatic, empty, copied from another or a part of one. */
static char *default_of(const pks_field *field)
{
    if (field->default_text)
        return g_strdup(field->default_text);
    if (field->role != PKS_ROLE_PLAIN || field->is_part || field->default_from ||
        field->kind == PKS_KIND_BYTES)
        return NULL;
    return pks_field_format(field, 0);
}

static json_t *field_json(const pks_field *field)
{
    g_autofree char *default_text = default_of(field);
    json_t *names = json_object();
    for (const pks_named_value *named = field->named_values; named && named->name; named++)
        json_object_set_new(names, named->name, json_integer(named->value));
    return json_pack("{s:s,s:s,s:s,s:o,s:s?,s:s?,s:b,s:b,s:o}", "name", field->name, "label", field->label,
                     "kind", kind_of(field), "bits",
                     field->bit_width ? json_integer(field->bit_width) : json_null(), "default", default_text,
                     "default_from", field->default_from, "automatic", field->role != PKS_ROLE_PLAIN, "part",
                     field->is_part, "values", names);
}

static json_t *layer_json(const pks_proto *proto)
{
    json_t *fields = json_array(), *carries = json_array();
    for (size_t i = 0; i < proto->field_count; i++)
        json_array_append_new(fields, field_json(&proto->fields[i]));
    for (const pks_proto *const *inner = pks_protos(); *inner; inner++)
        if (pks_proto_carried(proto, *inner))
            json_array_append_new(carries, json_string((*inner)->name));
    return json_pack("{s:s,s:s,s:o,s:o}", "name", proto->name, "label", proto->label, "carries", carries,
                     "fields", fields);
}

static void print_names(const pks_field *field)
{
    int column = 0;
    for (const pks_named_value *named = field->named_values; named && named->name; named++) {
        g_autofree char *value = pks_field_format(field, named->value);
        if (column == 0)
            column = printf("%*s", NAMES_INDENT - 1, "");
        column += printf(" %s=%s", named->name, value);
        if (!named[1].name || column + (int)(strlen(named[1].name) + strlen(value)) + 2 > LINE_COLUMNS) {
            putchar('\n');
            column = 0;
        }
    }
}

static void print_field(const pks_field *field, int name_columns)
{
    g_autofree char *value = default_of(field);
    bool is_number = field->kind == PKS_KIND_NUMBER || field->kind == PKS_KIND_HEX;
    g_autofree char *kind =
        is_number ? g_strdup_printf("%u bit%s", field->bit_width, field->bit_width > 1 ? "s" : "")
                  : g_strdup(kind_of(field));
    const char *otherwise = field->role != PKS_ROLE_PLAIN ? "automatic" : field->default_from;
    printf("  %-*s  %-9s  %-17s  %s\n", name_columns, field->name, kind,
           value       ? value
           : otherwise ? otherwise
                       : "",
           field->label);
    print_names(field);
}

static void print_layer(const pks_proto *proto)
{
    int name_columns = 0;
    for (size_t i = 0; i < proto->field_count; i++)
        name_columns = MAX(name_columns, (int)strlen(proto->fields[i].name));
    printf("%s: %s", proto->name, proto->label);
    const char *before = "; after ";
    for (const pks_proto *const *outer = pks_protos(); *outer; outer++) {
        if (pks_proto_carried(*outer, proto)) {
            printf("%s%s", before, (*outer)->name);
            before = ", ";
        }
    }
    putchar('\n');
    for (size_t i = 0; i < proto->field_count; i++)
        print_field(&proto->fields[i], name_columns);
}

/* A word may be a layer, a stack, or a field that stands for its layer. */
static bool add_layers(GPtrArray *layers, const char *word, GError **error)
{
    g_auto(GStrv) names = g_strsplit(word, "/", -1);
    for (char **name = names; *name; name++) {
        const pks_field *field = pks_field_find(*name);
        const pks_proto *proto = field ? pks_field_proto(field) : pks_proto_find(*name);
        if (!proto)
            return pks_proto_refuse_name(*name, error);
        if (!g_ptr_array_find(layers, proto, NULL))
            g_ptr_array_add(layers, (void *)proto);
    }
    return true;
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    for (const pks_proto *const *proto = pks_protos(); *proto && !*words; proto++)
        g_ptr_array_add(layers, (void *)*proto);
    for (; *words; words++)
        if (!add_layers(layers, *words, &error))
            return cli_fail(error);

    json_auto_t *document = json_pack("{s:i,s:[]}", "version", PKS_REPORT_VERSION, "layers");
    for (guint i = 0; i < layers->len; i++) {
        if (pks_plan_flag(plan, "json")) {
            json_array_append_new(json_object_get(document, "layers"), layer_json(layers->pdata[i]));
            continue;
        }
        if (i > 0)
            putchar('\n');
        print_layer(layers->pdata[i]);
    }
    cli_emit_report(document);
    return CLI_EXIT_OK;
}

const cli_command cli_command_fields = {
    .name = "fields",
    .arguments = "[LAYER...]",
    .summary = "list the layers and their fields",
    .description = "Each field has its Wireshark name, its kind or width, its default and any named\n"
                   "values. ip.src#2 is the field of the second such layer, and byte@42:2 is any\n"
                   "two bytes.\n\n"
                   "  pktsmith fields tcp\n"
                   "  pktsmith fields eth/ip/udp/vxlan",
    .options = OPTIONS,
    .run = run,
};
