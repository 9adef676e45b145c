/* Whom and what a report is for: its "head". */
#pragma once

#include <jansson.h>

#include "plan/plan.h"
#include "report/document/document.h"

/* What the plan gives of it, with the logo's file inside. */
json_t *pks_head_json(const pks_plan *plan, GError **error);

/* `head` may be NULL. */
void pks_document_add_head(pks_document *document, const json_t *head);
