/* Saving frames as a pcap, and a run's report. */
#pragma once

#include "context.h"

/* Asks for a file and a count, and saves the frame on show or the selected stream's first frames. */
void gui_export_stream(const gui_context *context);

/* Saves one frame, in the form that packETH's builder saves and loads. */
void gui_export_frame(const gui_context *context, const pks_frame *frame, const char *path);

/* Asks for a file. A test's report has the format that its name ends in; that of a plain send is JSON. */
void gui_export_report(const gui_context *context);
