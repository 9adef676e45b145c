#include "builder/layer_menu.h"

#include "model/layer_edits.h"
#include "widgets/menu.h"
#include "widgets/style.h"

enum {
    COLUMNS = 2,
    WIDTH_PX = 620,
    HEIGHT_PX = 440,
};

/* A group runs from its first layer to the next group's, in the registry's order. */
static const char *const groups[][2] = {
    {"eth", "Ethernet, Tags and Labels"}, {"arp", "Link Control"},       {"ip", "IP and Its Headers"},
    {"udp", "Transport and ICMP"},        {"ns", "Neighbour Discovery"}, {"gre", "Tunnels"},
    {"rtp", "Applications and Routing"},
};

typedef struct {
    const gui_context *context;
    GtkGrid *grid;
    GtkWidget *best; /* the row that Enter takes */
} layer_menu;

static void add_layer(GObject *row, const gui_context *context)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *replaced = NULL;
    const pks_proto *proto = g_object_get_data(row, "proto");
    if (!gui_layers_add(context->document, proto, &replaced, &error))
        gui_toast_problem(context->toast, error->message);
    else if (replaced)
        gui_toast_say(context->toast, "%s took the place of %s", proto->label, replaced);
}

/* 0 for no match; more for a closer one. */
static int closeness(const pks_proto *proto, const char *group, const char *search)
{
    if (g_ascii_strcasecmp(search, proto->name) == 0 || g_ascii_strcasecmp(search, proto->label) == 0)
        return 3;
    g_autofree char *names = g_strconcat(proto->name, " ", proto->label, NULL);
    return !*search || g_str_match_string(search, names, TRUE) ? 2 : g_str_match_string(search, group, TRUE);
}

static void list_layers(layer_menu *menu, const char *search)
{
    gui_remove_children(menu->grid);
    menu->best = NULL;
    size_t group = 0, headed = SIZE_MAX;
    int cell = 0, best = 0;
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++) {
        group += group + 1 < G_N_ELEMENTS(groups) && g_str_equal((*proto)->name, groups[group + 1][0]);
        int match = closeness(*proto, groups[group][1], search);
        if (!match)
            continue;
        if (headed != group) {
            GtkWidget *heading = gui_label_new(groups[group][1], "heading");
            g_object_set(heading, "margin", 6, "margin-top", 10, "margin-bottom", 2, NULL);
            int row = (cell + COLUMNS - 1) / COLUMNS;
            gtk_grid_attach(menu->grid, heading, 0, row, COLUMNS, 1);
            cell = (row + 1) * COLUMNS;
            headed = group;
        }
        GtkWidget *row = gui_menu_row_new((*proto)->label, (*proto)->name);
        g_object_set_data(G_OBJECT(row), "proto", (void *)*proto);
        g_signal_connect(row, "clicked", G_CALLBACK(add_layer), (void *)menu->context);
        gtk_grid_attach(menu->grid, row, cell % COLUMNS, cell / COLUMNS, 1, 1);
        cell++;
        menu->best = match > best && *search ? row : menu->best;
        best = MAX(best, match);
    }
    if (!cell)
        gtk_grid_attach(menu->grid,
                        g_object_new(GTK_TYPE_LABEL, "label", "No layer has that name", "margin", 24,
                                     "visible", TRUE, NULL),
                        0, 0, COLUMNS, 1);
    if (menu->best)
        gui_set_class(menu->best, "found", true);
}

static void on_typed(layer_menu *menu, GtkEntry *entry)
{
    g_autofree char *search = g_strstrip(g_strdup(gtk_entry_get_text(entry)));
    list_layers(menu, search);
}

static void take_best(const layer_menu *menu)
{
    if (menu->best)
        gtk_button_clicked(GTK_BUTTON(menu->best));
}

void gui_layers_fill_menu(GtkBox *box, void *context)
{
    layer_menu *menu = g_new0(layer_menu, 1);
    menu->context = context;
    menu->grid =
        g_object_new(GTK_TYPE_GRID, "column-spacing", 12, "column-homogeneous", TRUE, "visible", TRUE, NULL);
    GtkWidget *entry =
        g_object_new(GTK_TYPE_ENTRY, "primary-icon-name", "edit-find-symbolic", "visible", TRUE, NULL);
    g_object_set_data_full(G_OBJECT(entry), "menu", menu, g_free);
    gui_set_accessible_name(entry, "Search layers");
    g_signal_connect_swapped(entry, "changed", G_CALLBACK(on_typed), menu);
    g_signal_connect_swapped(entry, "activate", G_CALLBACK(take_best), menu);
    list_layers(menu, "");
    GtkWidget *scroller = gui_menu_scroller_new(GTK_WIDGET(menu->grid), HEIGHT_PX);
    g_object_set(scroller, "width-request", WIDTH_PX, "overlay-scrolling", FALSE, NULL);
    gtk_container_add(GTK_CONTAINER(box), entry);
    gtk_container_add(GTK_CONTAINER(box), scroller);
    gtk_container_set_focus_vadjustment(GTK_CONTAINER(menu->grid),
                                        gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)));
}
