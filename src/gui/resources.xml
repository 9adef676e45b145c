<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/pktsmith/Gui">
    <file alias="gtk/help-overlay.ui">ui/shortcuts.ui</file>
    <file alias="icons/scalable/apps/org.pktsmith.Gui.svg">data/org.pktsmith.Gui.svg</file>
    <file>ui/address_book.ui</file>
    <file>ui/capture_page.ui</file>
    <file>ui/card.ui</file>
    <file>ui/charts.ui</file>
    <file>ui/field.ui</file>
    <file>ui/frame_list.ui</file>
    <file>ui/frame_page.ui</file>
    <file>ui/header_bar.ui</file>
    <file>ui/inspector.ui</file>
    <file>ui/rate_page.ui</file>
    <file>ui/results.ui</file>
    <file>ui/run_page.ui</file>
    <file>ui/stream_list.ui</file>
    <file>ui/toast.ui</file>
    <file>ui/window.ui</file>
    <file>ui/style.css</file>
  </gresource>
</gresources>
