/* Shows one of the charts that the reports have, in the colours of the theme. */
#pragma once

#include <gtk/gtk.h>

#include "report/chart/chart.h"

#define GUI_TYPE_CHART_VIEW (gui_chart_view_get_type())
G_DECLARE_FINAL_TYPE(GuiChartView, gui_chart_view, GUI, CHART_VIEW, GtkDrawingArea)

/* Takes the chart. After adding to it, queue a draw. */
void gui_chart_view_set(GuiChartView *self, pks_chart *chart);
