#include "tools/doctor.h"

#include "host/doctor/doctor.h"
#include "model/plan_ports.h"
#include "model/wording.h"
#include "tools/tool.h"
#include "widgets/style.h"

enum {
    LIST_HEIGHT_PX = 360
};

static const pks_option options[] = {
    {"interface", 0, PKS_VALUE_PORT, 0, "PORT", NULL, "Port to examine", "the port to examine", NULL},
    {"rate", 0, PKS_VALUE_BIT_RATE, 0, "RATE", NULL, "Rate to reach",
     "a wire rate; otherwise the link's speed", NULL},
    {"size", 0, PKS_VALUE_BYTES, 0, "BYTES", "1514", "Largest frame", "its size without the FCS", NULL},
    {"rtt", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Round trip, for TCP",
     "also check TCP for a path this long", NULL},
    {"cpus", 0, PKS_VALUE_TEXT, 0, "LIST", NULL, "CPUs", "those that the run will use, such as 2,4-7", NULL},
    {0},
};

typedef struct {
    GtkWidget *summary, *list;
} doctor;

static void copy_advice(GtkWidget *button, GtkLabel *advice)
{
    gtk_clipboard_set_text(gtk_widget_get_clipboard(button, GDK_SELECTION_CLIPBOARD),
                           gtk_label_get_text(advice), -1);
}

static void add_advice(GtkGrid *grid, const pks_check *check, const char *name)
{
    g_autofree char *why = gui_capitalise(check->why),
                    *copying = g_strconcat("Copy the commands for ", name, NULL);
    GtkWidget *advice = gui_wrapping_label_new(check->advice, "bytes");
    GtkWidget *button = gui_icon_button_new("edit-copy-symbolic", copying);
    g_object_set(advice, "selectable", TRUE, "can-focus", FALSE, NULL);
    g_object_set(button, "relief", GTK_RELIEF_NONE, "valign", GTK_ALIGN_CENTER, NULL);
    g_signal_connect(button, "clicked", G_CALLBACK(copy_advice), advice);
    gtk_grid_attach(grid, gui_wrapping_label_new(why, "caption"), 2, 1, 1, 1);
    gtk_grid_attach(grid, advice, 2, 2, 1, 1);
    gtk_grid_attach(grid, button, 3, 0, 1, 3);
}

static GtkWidget *check_new(const pks_check *check)
{
    static const char *const icons[] = {
        [PKS_CHECK_OK] = "emblem-ok-symbolic",
        [PKS_CHECK_INFO] = "dialog-information-symbolic",
        [PKS_CHECK_UNKNOWN] = "dialog-question-symbolic",
        [PKS_CHECK_WARN] = "dialog-warning-symbolic",
        [PKS_CHECK_FAIL] = "dialog-error-symbolic",
    };
    GtkGrid *grid =
        g_object_new(GTK_TYPE_GRID, "column-spacing", 10, "row-spacing", 2, "visible", TRUE, NULL);
    GtkWidget *icon = g_object_new(GTK_TYPE_IMAGE, "icon-name", icons[check->status], "valign",
                                   GTK_ALIGN_START, "margin-top", 2, "visible", TRUE, NULL);
    g_autofree char *name = g_strdelimit(g_strdup(check->name), "_", ' ');
    GtkWidget *title = gui_label_new(name, "heading"), *found = gui_wrapping_label_new(check->found, NULL);
    gui_set_class(icon, pks_check_status_name(check->status), true);
    gui_set_accessible_name(icon, pks_check_status_name(check->status));
    g_object_set(title, "width-chars", 17, "yalign", 0.0, NULL);
    gtk_widget_set_hexpand(found, TRUE);
    gtk_grid_attach(grid, icon, 0, 0, 1, 1);
    gtk_grid_attach(grid, title, 1, 0, 1, 1);
    gtk_grid_attach(grid, found, 2, 0, 1, 1);
    if (*check->advice)
        add_advice(grid, check, name);
    return GTK_WIDGET(grid);
}

static pks_diagnosis *diagnose(const pks_plan *plan, GError **error)
{
    pks_doctor_request request = {
        .port = pks_plan_text(plan, "interface"),
        .rate_bps = pks_plan_whole(plan, "rate"),
        .frame_bytes = (uint32_t)MIN(pks_plan_whole(plan, "size"), PKS_MAX_FRAME_BYTES),
        .rtt_ns = pks_plan_whole(plan, "rtt"),
        .cpus = pks_plan_text(plan, "cpus"),
    };
    if (!request.port)
        pks_fail_input(error, "choose the port to examine");
    return request.port && pks_plan_check_options(plan, error) ? pks_doctor_examine(&request, error) : NULL;
}

static void examine(GObject *window)
{
    const gui_tool *tool = g_object_get_data(window, "tool");
    const doctor *own = tool->own;
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_diagnosis) diagnosis = diagnose(gui_document_plan(tool->context.document), &error);
    gui_remove_children(own->list);
    g_autofree char *summary = diagnosis ? g_strdup_printf("%u failed, %u warned, %u unknown, %u ok",
                                                           pks_diagnosis_count(diagnosis, PKS_CHECK_FAIL),
                                                           pks_diagnosis_count(diagnosis, PKS_CHECK_WARN),
                                                           pks_diagnosis_count(diagnosis, PKS_CHECK_UNKNOWN),
                                                           pks_diagnosis_count(diagnosis, PKS_CHECK_OK))
                                         : gui_sentence_of(options, error->message);
    gui_label_set(own->summary, summary);
    for (int status = PKS_CHECK_FAIL; diagnosis && status >= PKS_CHECK_OK; status--)
        for (guint i = 0; i < diagnosis->checks->len; i++)
            if ((int)g_array_index(diagnosis->checks, pks_check, i).status == status)
                gtk_container_add(GTK_CONTAINER(own->list),
                                  check_new(&g_array_index(diagnosis->checks, pks_check, i)));
}

static void start_from_plan(const gui_tool *tool)
{
    GuiDocument *document = tool->context.document;
    const gui_load *load = gui_preview_busiest_port(tool->main->preview);
    gui_document_set_option(document, "cpus", gui_document_option(tool->main->document, "cpus"));
    if (!load)
        return;
    g_autofree char *size = g_strdup_printf("%u", load->intended.max_frame_bytes);
    gui_document_set_option(document, "size", size);
    if (!load->intended.is_flat_out && load->intended.wire_bps >= 1)
        gui_document_set_option(document, "rate", gui_format_speed(load->intended.wire_bps).text);
}

void gui_doctor_show(const gui_context *context, const char *port)
{
    port = port
               ?: gui_stream_tx_port(gui_document_plan(context->document),
                                     gui_document_stream(context->document));
    gui_tool *tool = gui_tool_new(context, "Doctor", options, port);
    GtkWindow *window = tool->context.window;
    doctor *own = tool->own = g_new(doctor, 1);
    *own = (doctor){gui_wrapping_label_new(NULL, "heading"), gui_box_new(GTK_ORIENTATION_VERTICAL, 10)};
    start_from_plan(tool);
    gui_tool_add_form(tool, "The Job", "Nothing is changed. Most of the commands need root");
    gtk_container_add(GTK_CONTAINER(tool->content), own->summary);
    gtk_box_pack_start(GTK_BOX(tool->content),
                       g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                                    "overlay-scrolling", FALSE, "min-content-height", LIST_HEIGHT_PX, "child",
                                    own->list, "visible", TRUE, NULL),
                       TRUE, TRUE, 0);
    GtkWidget *again = gui_button_new("Examine _Again", NULL);
    gtk_container_add(GTK_CONTAINER(tool->header), again);
    g_signal_connect_swapped(again, "clicked", G_CALLBACK(examine), window);
    g_signal_connect_object(tool->context.document, "changed", G_CALLBACK(examine), window,
                            G_CONNECT_SWAPPED);
    examine(G_OBJECT(window));
    gtk_window_present(window);
}
