#include "report/head.h"

#include "plan/report_options.h"
#include "report/json.h"

static const pks_option rows[] = {PKS_HEAD_OPTIONS(0), {0}};

json_t *pks_head_json(const pks_plan *plan, GError **error)
{
    g_autofree char *logo_path = pks_plan_path(plan, "logo");
    g_autoptr(pks_logo) logo = logo_path ? pks_logo_load(logo_path, error) : NULL;
    if (logo_path && !logo)
        return NULL;
    json_t *head = json_object();
    for (const pks_option *row = rows; row->name; row++)
        if (row->kind == PKS_VALUE_TEXT && pks_plan_text(plan, row->name))
            json_object_set_new(head, row->name, pks_json_text(pks_plan_text(plan, row->name)));
    if (logo)
        json_object_set_new(head, "logo", json_string(logo->uri));
    return head;
}

void pks_document_add_head(pks_document *document, const json_t *head)
{
    for (const pks_option *row = rows; row->name; row++)
        if (row->kind == PKS_VALUE_TEXT && *pks_json_get_text(head, row->name))
            pks_document_fact(document, row->label, "%s", pks_json_get_text(head, row->name));
    if (!*pks_json_get_text(head, "logo"))
        return;
    pks_logo *logo = pks_logo_from_uri(pks_json_get_text(head, "logo"), NULL);
    pks_document_set_logo(document, logo);
    if (!logo)
        pks_document_fact(document, "Logo", "the saved picture is damaged");
}
