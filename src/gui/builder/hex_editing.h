/* Makes a hex view of the previewed frame an editor of the selected stream. */
#pragma once

#include "context.h"
#include "widgets/hex_view.h"

void gui_hex_editing_attach(GuiHexView *view, const gui_context *context);

/* Makes the hex on the clipboard the selected stream's frame. */
void gui_paste_frame(const gui_context *context);
