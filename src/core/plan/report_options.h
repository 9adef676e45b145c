/* Rows for the table of each command that writes a report. */
#pragma once

#include "plan/options.h"

#define PKS_REPORT_HELP                                                                                      \
    "write the report as FILE.html, FILE.pdf, or FILE.xml for JUnit; repeat it for several"

/* clang-format off */
#define PKS_HEAD_OPTIONS(commands) \
    {"customer", 0, PKS_VALUE_TEXT, commands, "TEXT", NULL, "Customer", "whom the report is for", NULL}, \
    {"circuit", 0, PKS_VALUE_TEXT, commands, "TEXT", NULL, "Circuit", \
     "the link's name or number, for the foot of each page too", NULL}, \
    {"site", 0, PKS_VALUE_TEXT, commands, "TEXT", NULL, "Site", "where it was tested", NULL}, \
    {"technician", 0, PKS_VALUE_TEXT, commands, "TEXT", NULL, "Technician", "who tested it", NULL}, \
    {"note", 0, PKS_VALUE_TEXT, commands, "TEXT", NULL, "Note", "anything else for the report's head", NULL}, \
    {"logo", 0, PKS_VALUE_PATH, commands, "FILE", NULL, "Logo", "a PNG or JPEG for the report's head", NULL}
/* clang-format on */
